// Forgetting runs and shortcuts, and sharing shortcuts as packs.
import * as vscode from "vscode";
import { chooseFolder } from "./building";
import type { Connection } from "./connection";
import { answered, confirmed, offer } from "./messages";
import type { Item } from "./protocol";
import type { RunPanel } from "./runPanel";
import { textUri } from "./texts";
import type { Trees } from "./trees";

const filters = { "Co-Saving pack": ["json"] };

export function memoryCommands(connection: Connection, trees: Trees, panel: RunPanel) {
  return {
    async forgetRun({ run, label }: Item) {
      await confirmed(`Forget "${label}"?`, "Its shortcuts go with it, and it can no longer be undone.", "Forget");
      await connection.request("forgetRun", { run: run! });
      panel.close(run!);
      await trees.refresh();
    },

    async showShortcut({ shortcut }: Item) {
      await vscode.window.showTextDocument(
        textUri(`Shortcut ${shortcut}.txt`, "shortcutText", { shortcut: shortcut! }),
      );
    },

    async forgetShortcut({ shortcut, label }: Item) {
      await confirmed("Forget this shortcut?", label, "Forget");
      await connection.request("forgetShortcut", { shortcut: shortcut! });
      await trees.refresh();
    },

    async exportPack() {
      const { uri } = await chooseFolder(undefined);
      const defaultUri = vscode.Uri.joinPath(uri, "cosaving-pack.json");
      const file = await answered(vscode.window.showSaveDialog({ title: "Export Shortcuts", defaultUri, filters }));
      const { text } = await connection.request("exportPack", { folder: uri.toString(), file: file.fsPath });
      offer("plain", text);
    },

    async importPack() {
      const { uri } = await chooseFolder(undefined);
      const [file] = await answered(
        vscode.window.showOpenDialog({ title: "Import Shortcuts", defaultUri: uri, filters }),
      );
      const { text } = await connection.request("importPack", { folder: uri.toString(), file: file!.fsPath });
      offer("plain", text);
      await trees.refresh();
    },
  };
}
