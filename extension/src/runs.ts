// The runs of this window as the server tells them, and what the user is told when one ends.
import * as vscode from "vscode";
import { ACTIONS } from "../view/actions";
import type { Connection } from "./connection";
import { named, offer } from "./messages";
import type { RunView } from "./protocol";

export class Runs {
  private readonly changes = new vscode.EventEmitter<RunView>();
  readonly onChange = this.changes.event;
  private readonly beginnings = new vscode.EventEmitter<RunView>();
  readonly onBegin = this.beginnings.event;
  private readonly running = new Map<string, RunView>();
  private last?: RunView;

  constructor(private readonly connection: Connection) {
    connection.on("progress", (view) => {
      const isNew = !this.running.has(view.run);
      this.running.set(view.run, view);
      this.update(view);
      if (isNew) this.beginnings.fire(view);
    });
    connection.on("finished", (view) => {
      this.running.delete(view.run);
      this.last = view;
      this.update(view);
      announce(view);
    });
    connection.onHealth((health) => health === "ready" && void this.recover());
  }

  /** The newest run that is going on, or else the last one to end. */
  get current(): RunView | undefined {
    return [...this.running.values()].at(-1) ?? this.last;
  }

  update(view: RunView): void {
    if (view.run === this.last?.run) this.last = view;
    void vscode.commands.executeCommand("setContext", "cosaving.running", this.running.size > 0);
    this.changes.fire(view);
  }

  private async recover(): Promise<void> {
    for (const run of [...this.running.keys()]) {
      this.running.delete(run);
      this.last = await this.connection.request("view", { run });
      this.update(this.last);
      const message = "Co-Saving's backend stopped during a run and has restarted. What was paid for is kept.";
      offer("warning", message, buttonsOf(this.last), { run });
    }
  }
}

function announce(view: RunView): void {
  const { headline, reason, files, gauges, chain } = view;
  if (headline.tone === "good" && !chain) return; // A review tells its own result.
  const proposed = named(files.filter((file) => file.state === "proposed"));
  const message = [
    `${headline.text}.`,
    reason,
    proposed && `Proposed: ${proposed}.`,
    `Spent ${gauges[0]!.spent} tokens.`,
  ];
  offer(headline.tone, message.filter(Boolean).join(" "), buttonsOf(view), { run: view.run });
}

function buttonsOf({ actions }: RunView): Record<string, string> {
  const offered = actions
    .filter((action) => !["revise", "reject", "undo"].includes(action))
    .map((action) => ACTIONS[action]);
  return Object.fromEntries(offered.map(({ label, command }) => [label, command]));
}
