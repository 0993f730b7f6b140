// Read-only documents whose text the server holds: the sides of a proposal, prompts and replies, shortcuts.
import * as vscode from "vscode";
import type { Connection } from "./connection";
import type { ToServer } from "./protocol";

/** The scheme of a file that can be accepted, which gives its editor our buttons. */
export const PROPOSAL = "cosaving-proposal";
export const TEXT = "cosaving";
type Source = "fileText" | "exchange" | "shortcutText";

export function textUri<M extends Source>(name: string, method: M, params: ToServer[M]["params"], scheme = TEXT) {
  return vscode.Uri.from({ scheme, path: `/${name}`, query: JSON.stringify({ method, params }) });
}

export function sourceOf(uri: vscode.Uri): { method: Source; params: ToServer[Source]["params"] } {
  return JSON.parse(uri.query);
}

export function provideTexts(connection: Connection, onStale: vscode.Event<unknown>): vscode.Disposable {
  const changes = new vscode.EventEmitter<vscode.Uri>();
  const provider: vscode.TextDocumentContentProvider = {
    onDidChange: changes.event,
    async provideTextDocumentContent(uri) {
      const { method, params } = sourceOf(uri);
      if (!["fileText", "exchange", "shortcutText"].includes(method))
        throw new Error("This is not a text of Co-Saving.");
      return (await connection.request(method, params)).text;
    },
  };
  const schemes = [PROPOSAL, TEXT];
  return vscode.Disposable.from(
    ...schemes.map((scheme) => vscode.workspace.registerTextDocumentContentProvider(scheme, provider)),
    onStale(() => {
      for (const { uri } of vscode.workspace.textDocuments) if (schemes.includes(uri.scheme)) changes.fire(uri);
    }),
  );
}

/** Where to show a text so that it does not cover the run view. */
export function freeColumn(): vscode.ViewColumn {
  const groups = vscode.window.tabGroups.all;
  const free = groups.find(({ activeTab }) => !(activeTab?.input instanceof vscode.TabInputWebview));
  return free?.viewColumn ?? vscode.ViewColumn.Beside;
}
