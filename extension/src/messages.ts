import * as vscode from "vscode";

type Show = (message: string, ...actions: string[]) => Thenable<string | undefined>;

/** Shows a notification, and runs the command of the button that is pressed. */
export function offer(show: Show, message: string, buttons: Record<string, string> = {}, ...args: unknown[]): void {
  void show(inert(message), ...Object.keys(buttons)).then((pressed) => {
    if (pressed) void vscode.commands.executeCommand(buttons[pressed]!, ...args);
  });
}

/** A notification would turn [label](command:...) into a link that runs a command. */
export function inert(message: string): string {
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
  offer(vscode.window.showErrorMessage, messageOf(error), error instanceof Problem ? error.buttons : {});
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
