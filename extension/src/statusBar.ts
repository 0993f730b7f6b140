// The budget in the status bar: the tightest limit, with all three in the tooltip.
import * as vscode from "vscode";
import { ACTIONS } from "../view/actions";
import type { Connection } from "./connection";
import { answered } from "./messages";
import type { RunView } from "./protocol";
import type { Runs } from "./runs";
import type { Trees } from "./trees";

const ICONS = { busy: "sync~spin", good: "pass", bad: "error", warning: "warning", plain: "circle-slash" };
const EVERYDAY = [
  { label: "$(add) Build from Requirement", command: "cosaving.build" },
  { label: "$(checklist) Review Uncommitted Changes", command: "cosaving.reviewChanges" },
  { label: "$(history) Show History", command: "cosaving.history.focus" },
  { label: "$(hubot) Choose a Model", command: "cosaving.chooseModel" },
  { label: "$(gear) Limits and Settings", command: "cosaving.openSettings" },
];

export function createStatusBar(connection: Connection, runs: Runs, trees: Trees): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("budget", vscode.StatusBarAlignment.Right, 100);
  item.name = "Co-Saving budget";
  item.command = "cosaving.showActions";

  function draw(): void {
    const view = connection.health === "ready" ? runs.current : undefined;
    const gauge = view?.gauges[view.tightest];
    const idle = { off: "circle-slash", starting: "loading~spin", ready: "dashboard" }[connection.health];
    item.text =
      view && gauge ? `$(${ICONS[view.headline.tone]}) ${gauge.spent} / ${gauge.limit}` : `$(${idle}) Co-Saving`;
    item.backgroundColor =
      gauge?.tone === "warning" ? new vscode.ThemeColor("statusBarItem.warningBackground") : undefined;
    item.accessibilityInformation = { label: `Co-Saving${gauge ? `: ${gauge.spent} of ${gauge.limit}` : ""}` };
    item.tooltip = view ? tooltip(view, view.is_running ? view.today : trees.today) : idleTooltip(connection, trees);
  }

  draw();
  item.show();
  return vscode.Disposable.from(item, connection.onHealth(draw), runs.onChange(draw), trees.onRefresh(draw));
}

export async function showActions({ current }: Runs): Promise<void> {
  const ofRun = current
    ? [{ label: "Show the Run", command: "cosaving.showRun" }, ...current.actions.map((action) => ACTIONS[action])]
    : [];
  const line = { label: "", command: "", kind: vscode.QuickPickItemKind.Separator };
  const picked = await answered(vscode.window.showQuickPick([...ofRun, line, ...EVERYDAY], { title: "Co-Saving" }));
  await vscode.commands.executeCommand(picked.command, ...(ofRun.includes(picked) ? [{ run: current!.run }] : []));
}

/** It is Markdown, so it holds figures and our own words only. */
function tooltip({ headline, gauges }: RunView, today: string): vscode.MarkdownString {
  const rows = gauges.map(({ name, spent, limit, share, forecast }) => {
    const amount = share === null ? "price unknown" : `**${spent}** of ${limit}`;
    return `| ${name}&emsp; | ${amount} | ${forecast ? `&emsp;forecast ${forecast.text}` : ""} |`;
  });
  const table = ["| | | |", "|:--|:--|:--|", ...rows].join("\n");
  return new vscode.MarkdownString(`**${headline.text}**\n\n${table}\n\nToday: ${today}`.replace(/[~$]/g, "\\$&"));
}

function idleTooltip({ health }: Connection, { today }: Trees): string {
  if (!vscode.workspace.isTrusted) return "Co-Saving runs nothing until you trust this workspace.";
  return { off: "Co-Saving starts on first use.", starting: "Co-Saving is starting.", ready: `Today: ${today}` }[
    health
  ];
}
