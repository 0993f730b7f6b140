// The tree views. The server sends their rows ready to show.
import * as vscode from "vscode";
import type { Connection } from "./connection";
import { messageOf } from "./messages";
import type { Item, Overview } from "./protocol";
import type { Runs } from "./runs";

const NAMES = ["proposals", "history", "spending", "shortcuts"] as const;
const COLOURS: Partial<Record<string, string>> = {
  good: "testing.iconPassed",
  bad: "testing.iconFailed",
  warning: "list.warningForeground",
};

export class Trees implements vscode.Disposable {
  private readonly changes = new vscode.EventEmitter<void>();
  readonly onRefresh = this.changes.event;
  private overview?: Overview;
  private readonly views: vscode.TreeView<Item>[];
  private readonly subscriptions: vscode.Disposable[];

  constructor(
    private readonly connection: Connection,
    runs: Runs,
  ) {
    this.views = NAMES.map((name) =>
      vscode.window.createTreeView<Item>(`cosaving.${name}`, {
        treeDataProvider: {
          onDidChangeTreeData: this.onRefresh,
          getChildren: (item) => (item ? item.children : this.overview?.[name]) ?? [],
          getTreeItem: treeItem,
        },
      }),
    );
    this.subscriptions = [
      connection.onHealth(() => this.refresh()),
      runs.onBegin(() => this.refresh()),
      runs.onChange(({ is_running }) => is_running || this.refresh()),
      vscode.workspace.onDidChangeWorkspaceFolders(() => this.refresh()),
      // Runs may have been made in a terminal or another window meanwhile.
      vscode.window.onDidChangeWindowState(({ focused }) => focused && this.refresh()),
      this.views[1]!.onDidChangeVisibility(({ visible }) => visible && this.refresh()),
    ];
  }

  get today(): string {
    return this.overview?.today ?? "nothing yet";
  }

  /** The latest run whose row has this word in its context. */
  async latest(word: string): Promise<string | undefined> {
    await this.connection.start();
    await this.refresh();
    return this.overview?.history.find(({ context }) => context?.split(" ").includes(word))?.run ?? undefined;
  }

  async refresh(): Promise<void> {
    if (this.connection.health !== "ready") return;
    const [, history] = this.views;
    try {
      this.overview = await this.connection.request("overview", {});
      history!.message = undefined;
    } catch (error) {
      if (!(error instanceof vscode.CancellationError)) history!.message = messageOf(error);
      return;
    }
    const value = this.overview.proposals.length;
    // On a view that is always there, since a hidden view's badge is not updated.
    history!.badge = { value, tooltip: "Proposals to review" };
    await vscode.commands.executeCommand("setContext", "cosaving.hasProposals", value > 0);
    this.changes.fire();
  }

  dispose(): void {
    vscode.Disposable.from(...this.views, ...this.subscriptions).dispose();
  }
}

function treeItem(item: Item): vscode.TreeItem {
  const { id, label, description, tooltip, icon, tone, context, children, file, shortcut, run } = item;
  const colour = COLOURS[tone ?? ""];
  const command = file ? "cosaving.open" : shortcut ? "cosaving.showShortcut" : run && "cosaving.showRun";
  return {
    id,
    label,
    description,
    tooltip: tooltip || undefined,
    contextValue: context,
    resourceUri: file ? vscode.Uri.parse(file.uri) : undefined,
    iconPath: icon ? new vscode.ThemeIcon(icon, colour ? new vscode.ThemeColor(colour) : undefined) : undefined,
    collapsibleState:
      vscode.TreeItemCollapsibleState[children?.length ? (item.is_folded ? "Collapsed" : "Expanded") : "None"],
    command: command ? { command, title: "Open", arguments: [item] } : undefined,
  };
}
