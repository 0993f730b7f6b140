// A proposal in the diff editor, and what the user decides about it. The server writes the files.
import { realpath } from "node:fs/promises";
import { relative, resolve } from "node:path";
import * as vscode from "vscode";
import type { Connection } from "./connection";
import { named, offer } from "./messages";
import type { FileSide, FileView, RunView } from "./protocol";
import type { Runs } from "./runs";
import { freeColumn, PROPOSAL, sourceOf, TEXT, textUri } from "./texts";

export class Proposals {
  constructor(
    private readonly connection: Connection,
    private readonly runs: Runs,
  ) {}

  /** Shows one file's change, or that of the first file that is still proposed. */
  async show(run: string, path?: string): Promise<void> {
    const { files } = await this.connection.request("view", { run });
    const file = files.find((file) => (path ? file.path === path : file.state === "proposed"));
    if (!file) throw new Error("This run proposes nothing more.");
    const side = (side: FileSide["side"], scheme: string) =>
      textUri(file.path, "fileText", { run, path: file.path, side }, scheme);
    const after = side("after", file.state === "proposed" ? PROPOSAL : TEXT);
    const title = `${file.path} (${file.change}, ${file.state})`;
    await vscode.commands.executeCommand("vscode.diff", side("before", TEXT), after, title, {
      viewColumn: freeColumn(),
    });
  }

  async accept(run: string, paths: string[] = []): Promise<void> {
    const { files } = await this.connection.request("view", { run });
    const chosen = files.filter((file) => file.state === "proposed" && (!paths.length || paths.includes(file.path)));
    await saveEdits(chosen);
    const view = await this.connection.request("accept", { run, paths });
    if (await this.moveOn(view)) return;
    const names = named(view.files.filter((file) => file.state === "accepted"));
    offer("plain", `Accepted and saved ${names}.`, { Undo: "cosaving.undo" }, { run });
  }

  async reject(run: string, paths: string[] = []): Promise<void> {
    await this.moveOn(await this.connection.request("reject", { run, paths }));
  }

  async undo(run: string): Promise<void> {
    const { files, title } = await this.connection.request("view", { run });
    const accepted = files.filter((file) => file.state === "accepted");
    await saveEdits(accepted);
    this.runs.update(await this.connection.request("undo", { run }));
    const gone = (await Promise.all(accepted.filter((file) => file.change === "new").map(inWorkspace))).map(String);
    await closeTabs(({ input }) => input instanceof vscode.TabInputText && gone.includes(String(input.uri)));
    offer("plain", `Took back: ${title}`);
  }

  /** Closes the run's diffs, which a revision makes stale. */
  async putAway(run: string): Promise<void> {
    await closeTabs((tab) => proposalIn(tab)?.run === run);
  }

  /** Goes on to the next diff if one was just decided, and returns whether it did. Or else shows what was written. */
  private async moveOn(view: RunView): Promise<boolean> {
    const waiting = view.files.filter((file) => file.state === "proposed").map((file) => file.path);
    const isDecided = (tab: vscode.Tab) => {
      const shown = proposalIn(tab);
      return shown?.run === view.run && !waiting.includes(shown.path);
    };
    const goesOn = waiting.length > 0 && tabs().some(isDecided);
    const written = view.files.find((file) => file.state === "accepted" && file.change !== "deleted");
    if (goesOn) await this.show(view.run);
    else if (written) await vscode.window.showTextDocument(await inWorkspace(written), { viewColumn: freeColumn() });
    await closeTabs(isDecided);
    this.runs.update(view);
    return goesOn;
  }
}

export function proposalAt(uri: vscode.Uri): FileSide | undefined {
  return uri.scheme === PROPOSAL ? (sourceOf(uri).params as FileSide) : undefined;
}

function proposalIn({ input }: vscode.Tab): FileSide | undefined {
  return input instanceof vscode.TabInputTextDiff ? proposalAt(input.modified) : undefined;
}

/** The server merges with what is on disk, and an editor with nothing unsaved shows the result by itself. */
async function saveEdits(files: FileView[]): Promise<void> {
  for (const document of vscode.workspace.textDocuments) {
    if (!document.isDirty || document.uri.scheme !== "file") continue;
    const real = await realpath(document.uri.fsPath).catch(() => document.uri.fsPath);
    const file = files.find(({ uri }) => !relative(vscode.Uri.parse(uri).fsPath, real));
    if (file && !(await document.save())) throw new Error(`${file.path} could not be saved, so nothing was changed.`);
  }
}

/** The server's paths have their links resolved, and the editor's do not. */
async function inWorkspace(file: FileView): Promise<vscode.Uri> {
  const uri = vscode.Uri.parse(file.uri);
  for (const folder of vscode.workspace.workspaceFolders ?? []) {
    const real = await realpath(folder.uri.fsPath).catch(() => folder.uri.fsPath);
    if (!relative(resolve(real, file.path), uri.fsPath)) return vscode.Uri.joinPath(folder.uri, file.path);
  }
  return uri;
}

function tabs(): vscode.Tab[] {
  return vscode.window.tabGroups.all.flatMap((group) => group.tabs);
}

async function closeTabs(isMeant: (tab: vscode.Tab) => boolean): Promise<void> {
  await vscode.window.tabGroups.close(tabs().filter(isMeant));
}
