// Has the user choose a model, tests the choice, and keeps it.
import * as vscode from "vscode";
import type { Backend } from "./backend";
import type { Connection } from "./connection";
import { editorModels } from "./editorModels";
import type { Keys } from "./keys";
import { answered, confirmed, messageOf, offer } from "./messages";
import type { Examined, Trial } from "./protocol";

const PROVIDERS = [
  { label: "OpenAI", url: "https://api.openai.com/v1" },
  { label: "Anthropic", url: "https://api.anthropic.com/v1" },
  { label: "Gemini", url: "https://generativelanguage.googleapis.com/v1beta/openai" },
  { label: "OpenRouter", url: "https://openrouter.ai/api/v1" },
];
const OLLAMA = "http://localhost:11434/v1";
const TITLE = "Choose a model for Co-Saving";
const ASKING = { title: TITLE, ignoreFocusOut: true };

type Choice = vscode.QuickPickItem & { choose?: () => Promise<void> };

export class ModelPicker {
  constructor(
    private readonly connection: Connection,
    private readonly backend: Backend,
    private readonly keys: Keys,
  ) {}

  async pick(): Promise<void> {
    await this.connection.start();
    const heading = (label: string) => ({ label, kind: vscode.QuickPickItemKind.Separator });
    const choices: Choice[] = [
      heading("the editor's own"),
      ...(await editorModels()).map(({ name, model }) => ({
        label: model.name,
        description: `${model.vendor}; spending is an estimate`,
        choose: () => this.keep({ model: name }, `Using ${model.name}. Its spending is an estimate.`),
      })),
      heading("with your key"),
      ...PROVIDERS.map(({ label, url }) => ({ label, description: url, choose: () => this.endpoint(url) })),
      { label: "Any URL", description: "an OpenAI-compatible endpoint", choose: () => this.anyUrl() },
      heading("on this machine"),
      { label: "Ollama", description: OLLAMA, choose: () => this.endpoint(OLLAMA, false) },
      { label: "Embedded model", description: "free and private, but small", choose: () => this.embedded() },
      { label: "A GGUF file", description: "for the embedded llama.cpp", choose: () => this.file() },
    ];
    const current = vscode.workspace.getConfiguration("cosaving").get<string>("model");
    const placeHolder = current ? `Now: ${current}` : "Where does the model run?";
    await (await answered(vscode.window.showQuickPick(choices, { ...ASKING, placeHolder }))).choose?.();
  }

  private async anyUrl(): Promise<void> {
    const validateInput = (url: string) =>
      /^https?:\/\/\S+$/.test(url.trim()) ? undefined : "Give a URL such as http://localhost:8000/v1";
    const url = await answered(vscode.window.showInputBox({ ...ASKING, prompt: "The base URL", validateInput }));
    await this.endpoint(url.trim());
  }

  private async endpoint(base_url: string, takesKey = true): Promise<void> {
    const prompt = "The API key, kept in secret storage. Leave it empty to use the one given before, or none.";
    const key = takesKey ? await answered(vscode.window.showInputBox({ ...ASKING, prompt, password: true })) : "";
    const listing = this.connection.request("listModels", { base_url, key });
    const names = await busy(listing).then(
      (listed) => listed.names,
      (error) => confirmed("Its models could not be listed.", messageOf(error), "Name One Anyway").then(() => []),
    );
    const another = "Another name…";
    let model = names.length ? await answered(vscode.window.showQuickPick([...names, another], ASKING)) : another;
    if (model === another)
      model = await answered(vscode.window.showInputBox({ ...ASKING, prompt: "The model's name" }));
    const trial = { base_url, model: model.trim() };
    const { endpoint, text, is_usable } = await this.examine({ ...trial, key });
    if (key.trim()) await this.keys.store(endpoint, key.trim());
    await this.keep(trial, is_usable ? text : `Using ${model}, which could not be tested.`);
  }

  private async embedded(): Promise<void> {
    const { download } = await this.examine({ model: "embedded" });
    if (download) {
      await confirmed("Get the embedded model?", download, "Download");
      await this.backend.installExtra("embedded");
      await this.backend.downloadModel();
    }
    await this.keepIfUsable({ model: "embedded" });
  }

  private async file(): Promise<void> {
    const [file] = await answered(vscode.window.showOpenDialog({ title: TITLE, filters: { GGUF: ["gguf"] } }));
    await this.backend.installExtra("embedded");
    await this.keepIfUsable({ model: "embedded", model_file: file!.fsPath });
  }

  private examine(trial: Trial): Promise<Examined> {
    return busy(this.connection.request("examineModel", trial));
  }

  private async keepIfUsable(trial: Trial): Promise<void> {
    const { is_usable, text } = await this.examine(trial);
    if (!is_usable) throw new Error(text);
    await this.keep(trial, text);
  }

  private async keep({ model, base_url, model_file }: Trial, told: string): Promise<void> {
    const settings = vscode.workspace.getConfiguration("cosaving");
    const isSame = settings.get("model") === model && settings.get("baseUrl") === base_url;
    const changes = { baseUrl: base_url, modelFile: model_file, model, ...(isSame ? {} : { price: undefined }) };
    for (const [name, value] of Object.entries(changes)) {
      await settings.update(name, value, vscode.ConfigurationTarget.Global);
    }
    await this.connection.configure();
    offer("plain", told);
  }
}

async function busy<T>(work: Promise<T>): Promise<T> {
  const options = { location: vscode.ProgressLocation.Notification, title: "Co-Saving: testing the model" };
  return vscode.window.withProgress(options, () => work);
}
