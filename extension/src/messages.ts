import * as vscode from "vscode";
import type { Notice } from "./protocol";

const OPEN_SETTING = "Open the Setting";

/** Shows a notification, and runs the command of the button that is pressed. A remedy that it names gets a button. */
export function offer(tone: Notice["tone"], message: string, given: Notice["buttons"] = {}, ...args: unknown[]): void {
  const { showErrorMessage, showWarningMessage, showInformationMessage } = vscode.window;
  const show = tone === "bad" ? showErrorMessage : tone === "warning" ? showWarningMessage : showInformationMessage;
  const buttons = { ...given };
  if (message.includes("Co-Saving: Choose a Model")) buttons["Choose a Model"] = "cosaving.chooseModel";
  const setting = /(cosaving\.\w+) setting/.exec(message)?.[1];
  if (setting) buttons[OPEN_SETTING] = "cosaving.openSettings";
  void show(inert(message), ...Object.keys(buttons)).then((pressed) => {
    if (pressed)
      void vscode.commands.executeCommand(buttons[pressed]!, ...(pressed === OPEN_SETTING ? [setting] : args));
  });
}

/** A notification would turn [label](command:...) into a link that runs a command. */
function inert(message: string): string {
  return message.replaceAll("](", "] (");
}

/** A failure that comes with buttons to mend it. */
export class Problem extends Error {
  constructor(
    message: string,
    readonly buttons: Record<string, string>,
  ) {
    super(message);
  }
}

export function report(error: unknown): void {
  if (error instanceof vscode.CancellationError) return;
  offer("bad", messageOf(error), error instanceof Problem ? error.buttons : {});
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The user's answer. Dismissing the question ends the command quietly. */
export async function answered<T>(question: Thenable<T | undefined>): Promise<T> {
  const answer = await question;
  if (answer === undefined) throw new vscode.CancellationError();
  return answer;
}

export function confirmed(question: string, detail: string, yes: string): Promise<string> {
  return answered(vscode.window.showWarningMessage(question, { modal: true, detail }, yes));
}

type Progress = vscode.Progress<{ message?: string; increment?: number }>;

export async function withProgress<T>(
  title: string,
  work: (progress: Progress, token: vscode.CancellationToken) => Promise<T>,
): Promise<T> {
  return vscode.window.withProgress({ title, location: vscode.ProgressLocation.Notification, cancellable: true }, work);
}

export function named(files: { path: string }[]): string {
  return files.length > 3 ? `${files.length} files` : files.map((file) => file.path).join(", ");
}
