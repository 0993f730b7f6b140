// Asks for a requirement and a budget, and starts or resumes the run.
import * as vscode from "vscode";
import type { Connection } from "./connection";
import { answered, messageOf, Problem } from "./messages";
import type { Proposals } from "./proposals";
import type { Limits, Order, Place, Plan, Task } from "./protocol";
import type { RunPanel } from "./runPanel";

export class Building {
  /** Offered again where it led to no run, so that nothing typed is lost. */
  private draft = "";

  constructor(
    private readonly connection: Connection,
    private readonly panel: RunPanel,
    private readonly proposals: Proposals,
  ) {}

  async fromInput(): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    const folder = await chooseFolder(undefined);
    if (!vscode.workspace.isTrusted) await this.connection.start();
    const requirement = await this.ask({
      title: `Build in ${folder.name}`,
      prompt: "What should be built or changed? Any assert that you give is checked.",
      placeHolder: "Write slug.py with slugify(text). Example: assert slugify('Hello, World') == 'hello-world'",
    });
    await this.start(await this.order(folder.uri, { requirement, place: editor && placeOf(editor) }));
  }

  async revise(run: string): Promise<void> {
    const { folder, title, actions } = await this.connection.request("view", { run });
    if (!actions.includes("revise")) throw new Error("Only a folder's latest result can be revised.");
    const requirement = await this.ask({ title: `Revise: ${title}`, prompt: "What should change in the proposal?" });
    const order = await this.order(vscode.Uri.parse(folder), { requirement, follow_up: true });
    await this.proposals.putAway(run);
    await this.start(order);
  }

  async fromSelection(): Promise<void> {
    const { document, selection } = activeEditor();
    await this.fromText(document, selection);
  }

  async fromFile(uri?: vscode.Uri): Promise<void> {
    await this.fromText(uri ? await vscode.workspace.openTextDocument(uri) : activeEditor().document);
  }

  async afresh(run: string): Promise<void> {
    await this.panel.following(() => this.connection.request("buildAfresh", { run }));
  }

  async resume(run: string, limits?: Limits): Promise<void> {
    await this.panel.following(() => this.connection.request("resume", { run, limits }));
  }

  async addBudget(run: string): Promise<void> {
    await this.resume(run, await this.chooseBudget(await this.connection.request("planMore", { run })));
  }

  private async fromText(document: vscode.TextDocument, range?: vscode.Range): Promise<void> {
    const folder = await chooseFolder(document.uri);
    await this.start(await this.order(folder.uri, { requirement: document.getText(range) }));
  }

  private async ask(options: vscode.InputBoxOptions): Promise<string> {
    this.draft = await answered(vscode.window.showInputBox({ ...options, value: this.draft, ignoreFocusOut: true }));
    return this.draft;
  }

  private async order(folder: vscode.Uri, wish: Omit<Task, "folder">): Promise<Order> {
    const settings = vscode.workspace.getConfiguration("cosaving", folder);
    const task = { ...wish, folder: folder.toString(), test: settings.get<string>("test") };
    const plan = await vscode.window.withProgress(
      { location: vscode.ProgressLocation.Window, title: "Forecasting" },
      () => this.connection.request("plan", task),
    );
    const limits = settings.get("askForBudget") ? await this.chooseBudget(plan) : plan.budgets[0]!.limits;
    return { task, limits };
  }

  private async start(order: Order): Promise<void> {
    await this.panel.following(() => this.connection.request("build", order));
    this.draft = "";
  }

  private async chooseBudget(plan: Plan): Promise<Limits> {
    const usual = plan.budgets[0]!;
    const other = { label: "Another budget…", description: "type it", limits: undefined };
    const options = {
      title: plan.title,
      placeHolder: "The run stops before it would pass a limit",
      ignoreFocusOut: true,
    };
    const choices = [...plan.budgets.map((budget, n) => ({ ...budget, detail: n ? undefined : plan.forecast })), other];
    const picked = await answered(vscode.window.showQuickPick(choices, options));
    if (picked.limits) return picked.limits;
    const read = (text: string) => this.connection.request("readBudget", { text, limits: usual.limits });
    const severity = vscode.InputBoxValidationSeverity.Info;
    const typed = vscode.window.showInputBox({
      title: plan.title,
      prompt: plan.forecast,
      value: usual.description,
      ignoreFocusOut: true,
      validateInput: (text) => read(text).then(({ description }) => ({ message: description, severity }), messageOf),
    });
    return (await read(await answered(typed))).limits;
  }
}

/** The workspace folder that holds `uri`, or else the one that the user picks. */
export async function chooseFolder(uri: vscode.Uri | undefined): Promise<vscode.WorkspaceFolder> {
  const [first, second] = vscode.workspace.workspaceFolders ?? [];
  if (!first) {
    throw new Problem("Co-Saving works in a folder. Open your project, or an empty folder.", {
      "Open Folder": "vscode.openFolder",
    });
  }
  const known = second ? uri && vscode.workspace.getWorkspaceFolder(uri) : first;
  return known ?? answered(vscode.window.showWorkspaceFolderPick({ placeHolder: "In which folder?" }));
}

export function activeEditor(): vscode.TextEditor {
  if (!vscode.window.activeTextEditor) throw new Error("No file is open. Open one first.");
  return vscode.window.activeTextEditor;
}

function placeOf({ document, selection }: vscode.TextEditor): Place {
  const { start, end, isEmpty } = selection;
  const lines = { first_line: start.line + 1, last_line: end.character ? end.line + 1 : end.line };
  return { uri: document.uri.toString(), ...(isEmpty ? {} : lines) };
}
