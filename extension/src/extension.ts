// Wires the parts together. The extension starts the server, shows what it sends, and forwards what the user does.
import * as vscode from "vscode";
import { Backend } from "./backend";
import { activeEditor, Building } from "./building";
import { Connection } from "./connection";
import { lendEditorModels } from "./editorModels";
import { Keys } from "./keys";
import { memoryCommands } from "./memory";
import { offer, report } from "./messages";
import { ModelPicker } from "./modelPicker";
import { proposalAt, Proposals } from "./proposals";
import { RunPanel } from "./runPanel";
import { Runs } from "./runs";
import { createStatusBar, showActions } from "./statusBar";
import { provideTexts } from "./texts";
import { Trees } from "./trees";

/** What a command is given by a tree row, a button, a diff editor or a link. The palette gives nothing. */
type Target = { run?: string | null; file?: { path: string } | null } | vscode.Uri | string | undefined;

const STARTS_UNASKED = "startsUnasked";
let connection: Connection;

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("Co-Saving", { log: true });
  const backend = new Backend(context, log);
  connection = new Connection(backend, log);
  const keys = new Keys(context.secrets);
  const picker = new ModelPicker(connection, backend, keys);
  const runs = new Runs(connection);
  const trees = new Trees(connection, runs);
  const panel = new RunPanel(context.extensionUri, connection, runs);
  const proposals = new Proposals(connection, runs);
  const building = new Building(connection, panel, proposals);

  lendEditorModels(connection);
  connection.on("notice", ({ tone, text, buttons, arguments: args }) => offer(tone, text, buttons, ...args));
  connection.on("install", ({ name }) => backend.installExtra(name).then(() => ({})));
  connection.on("key", async ({ base_url }) => ({ text: await keys.of(base_url) }));
  connection.on("chooseModel", async () => ({
    agreed: await picker.pick().then(
      () => true,
      (e) => (report(e), false),
    ),
  }));

  /** A command on the run that it is given, or else on the latest one of a kind. */
  const onRun = (kind: string, otherwise: string, act: (run: string) => Promise<void>) => async (target: Target) => {
    const run = placeOf(target).run ?? (await trees.latest(kind));
    if (!run) throw new Error(otherwise);
    await act(run);
  };
  const onFile = (act: (run: string, path: string) => Promise<void>) => (target: Target) => {
    const { run, path } = placeOf(target);
    return act(run!, path!);
  };
  const review = async (...args: unknown[]) => {
    await connection.start();
    await vscode.commands.executeCommand("cosaving.review", ...args);
  };
  const showLatest = onRun("run", "There is no run yet.", (run) => panel.show(run));

  const commands: Record<string, (...args: never[]) => unknown> = {
    build: () => building.fromInput(),
    buildFromSelection: () => building.fromSelection(),
    buildFromFile: (uri?: vscode.Uri) => building.fromFile(uri),
    buildAfresh: onRun("built", "There is no build to make afresh.", (run) => building.afresh(run)),
    resume: onRun("interrupted", "There is no run to resume.", (run) => building.resume(run)),
    addBudget: onRun("stopped", "No run was stopped by its budget.", (run) => building.addBudget(run)),
    cancel: () => connection.request("cancel", {}),
    showRun: (target: Target) => showLatest(target ?? (runs.current?.is_running ? runs.current : undefined)),
    showActions: () => showActions(runs),
    showProposal: onRun("proposed", "No proposal is waiting.", (run) => proposals.show(run)),
    accept: onRun("proposed", "No proposal is waiting.", (run) => proposals.accept(run)),
    revise: onRun("proposed", "No proposal is waiting.", (run) => building.revise(run)),
    reject: onRun("proposed", "No proposal is waiting.", (run) => proposals.reject(run)),
    undo: onRun("applied", "There is nothing to undo.", (run) => proposals.undo(run)),
    open: onFile((run, path) => proposals.show(run, path)),
    acceptFile: onFile((run, path) => proposals.accept(run, [path])),
    rejectFile: onFile((run, path) => proposals.reject(run, [path])),
    reviewFile: (uri?: vscode.Uri) => review(String(uri ?? activeEditor().document.uri)),
    reviewSelection: () => {
      const { document, selection } = activeEditor();
      const [start, end] = [selection.start, selection.end].map(({ line, character }) => ({ line, character }));
      return review(String(document.uri), { range: { start, end } });
    },
    reviewChanges: () => review(),
    restoreDismissed: () => review(String(activeEditor().document.uri), { restore: true }),
    showFindings: () => vscode.commands.executeCommand("workbench.panel.markers.view.focus"),
    chooseModel: () => picker.pick(),
    forgetKey: () => keys.forget(),
    ...memoryCommands(connection, trees, panel),
    refresh: () => connection.start().then(() => trees.refresh()),
    restart: () => connection.stop().then(() => connection.start()),
    showLog: () => log.show(),
    getPython: () => vscode.env.openExternal(vscode.Uri.parse("https://www.python.org/downloads/")),
    openSettings: (setting?: string) => openSettings(context.extension, setting),
  };

  // A set-up that failed or was cancelled is not tried again in every window, only when a command needs it.
  const startUnasked = () => {
    if (!vscode.workspace.isTrusted || !context.globalState.get(STARTS_UNASKED, true)) return;
    connection.start().catch((error) => {
      report(error);
      return context.globalState.update(STARTS_UNASKED, false);
    });
  };

  context.subscriptions.push(
    log,
    backend,
    trees,
    createStatusBar(connection, runs, trees),
    provideTexts(connection, trees.onRefresh),
    connection.onHealth((health) => health === "ready" && context.globalState.update(STARTS_UNASKED, true)),
    vscode.workspace.onDidGrantWorkspaceTrust(startUnasked),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("cosaving")) connection.configure().catch(report);
    }),
    ...Object.entries(commands).map(([name, command]) =>
      vscode.commands.registerCommand(`cosaving.${name}`, async (...args: never[]) => {
        try {
          await command(...args);
        } catch (error) {
          report(error);
        }
      }),
    ),
  );
  startUnasked();
}

export function deactivate(): Promise<void> {
  return connection.stop();
}

/** In a remote window, a machine's setting is not among the user's. */
function openSettings({ id, packageJSON }: vscode.Extension<unknown>, setting = ""): Thenable<unknown> {
  const isRemote =
    vscode.env.remoteName && packageJSON.contributes.configuration.properties[setting]?.scope === "machine";
  const query = setting ? `@id:${setting}` : `@ext:${id}`;
  return vscode.commands.executeCommand(`workbench.action.open${isRemote ? "Remote" : ""}Settings`, { query });
}

function placeOf(target: Target): { run?: string | null; path?: string } {
  if (typeof target === "string") return { run: target };
  if (target instanceof vscode.Uri) return proposalAt(target) ?? {};
  return { run: target?.run, path: target?.file?.path };
}
