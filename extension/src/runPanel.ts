// The run view's panel. What it shows is drawn by extension/view.
import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import { ACTIONS, type Wish } from "../view/actions";
import type { Connection } from "./connection";
import { report } from "./messages";
import type { RunView } from "./protocol";
import type { Runs } from "./runs";
import { freeColumn, textUri } from "./texts";

export class RunPanel {
  private panel?: vscode.WebviewPanel;
  private view?: RunView;
  private awaitsRun = false;

  constructor(
    private readonly extension: vscode.Uri,
    private readonly connection: Connection,
    private readonly runs: Runs,
  ) {
    runs.onChange((view) => view.run === this.view?.run && this.draw(view));
    // A review or a quick fix does not open the panel, but one that is open shows it.
    runs.onBegin((view) => {
      if (this.awaitsRun) this.reveal(true);
      this.awaitsRun = false;
      this.draw(view);
    });
  }

  async show(run: string): Promise<void> {
    const { current } = this.runs;
    const view = current?.run === run && current.is_running ? current : await this.connection.request("view", { run });
    this.reveal(false);
    this.draw(view);
  }

  /** Opens on the run that `start` begins. */
  async following(start: () => Promise<unknown>): Promise<void> {
    this.awaitsRun = true;
    await start().finally(() => (this.awaitsRun = false));
  }

  close(run: string): void {
    if (this.view?.run === run) this.panel?.dispose();
  }

  private draw(view: RunView): void {
    this.view = view;
    void this.panel?.webview.postMessage(view);
  }

  private reveal(preserveFocus: boolean): void {
    if (this.panel) return this.panel.reveal(undefined, preserveFocus);
    const folder = vscode.Uri.joinPath(this.extension, "dist", "extension");
    const panel = (this.panel = vscode.window.createWebviewPanel(
      "cosaving.run",
      "Co-Saving Run",
      { viewColumn: vscode.ViewColumn.Two, preserveFocus },
      { enableScripts: true, enableFindWidget: true, localResourceRoots: [folder] },
    ));
    const address = (name: string) => panel.webview.asWebviewUri(vscode.Uri.joinPath(folder, name));
    const nonce = randomUUID();
    panel.iconPath = vscode.Uri.joinPath(this.extension, "extension", "media", "icon.png");
    panel.webview.html = `<!doctype html>
      <html lang="en">
        <head>
          <meta charset="utf-8">
          <meta http-equiv="Content-Security-Policy"
            content="default-src 'none'; style-src ${panel.webview.cspSource}; script-src 'nonce-${nonce}'">
          <meta name="viewport" content="width=device-width, initial-scale=1">
          <title>Co-Saving Run</title>
          <link rel="stylesheet" href="${address("view.css")}">
        </head>
        <body><main></main><script nonce="${nonce}" src="${address("view.js")}"></script></body>
      </html>`;
    panel.webview.onDidReceiveMessage((wish: Wish) => this.grant(wish).catch(report));
    panel.onDidDispose(() => (this.panel = undefined));
  }

  private async grant(wish: Wish): Promise<void> {
    if (!this.view) return;
    const { run, reference } = this.view;
    if ("ready" in wish) this.draw(this.view);
    else if ("action" in wish) await vscode.commands.executeCommand(ACTIONS[wish.action].command, { run });
    else if ("file" in wish) await vscode.commands.executeCommand("cosaving.open", { run, file: { path: wish.file } });
    else if ("reference" in wish) await this.show(reference!.run);
    else {
      const uri = textUri(`Call ${wish.call + 1} of run ${run}.md`, "exchange", { run, call: wish.call });
      await vscode.window.showTextDocument(uri, { viewColumn: freeColumn() });
    }
  }
}
