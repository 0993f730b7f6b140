// The language server: starting it, and typed messages to and from it. Its side is server/cosaving/lsp/protocol.py.
import * as vscode from "vscode";
import {
  CloseAction,
  ErrorAction,
  LanguageClient,
  LSPErrorCodes,
  ResponseError,
  RevealOutputChannelOn,
  State,
} from "vscode-languageclient/node";
import { type Backend, COSAVING } from "./backend";
import { Problem } from "./messages";
import type { Preferences, ToClient, ToServer } from "./protocol";

type Health = "off" | "starting" | "ready";
type Handler<M extends keyof ToClient> = (
  params: ToClient[M]["params"],
  token: vscode.CancellationToken,
) => ToClient[M]["result"] | void | Promise<ToClient[M]["result"] | void>;

const PREFERENCES: (keyof Preferences)[] = [
  "model",
  "base_url",
  "model_file",
  "price",
  "reasoning_effort",
  "policy",
  "max_tokens",
  "max_seconds",
  "max_cost",
  "daily_tokens",
  "daily_cost",
  "monthly_tokens",
  "monthly_cost",
];
const MOST_RESTARTS = 4;

export class Connection {
  private readonly changes = new vscode.EventEmitter<Health>();
  readonly onHealth = this.changes.event;
  health: Health = "off";
  private started?: Promise<LanguageClient>;
  private readonly listeners: ((client: LanguageClient) => void)[] = [];

  constructor(
    private readonly backend: Backend,
    private readonly log: vscode.LogOutputChannel,
  ) {}

  /** Sets the backend up and starts it, unless that is done. */
  start(): Promise<LanguageClient> {
    this.started ??= this.launch().catch((error) => {
      this.started = undefined;
      this.become("off");
      throw error;
    });
    return this.started;
  }

  async stop(): Promise<void> {
    const started = this.started;
    this.started = undefined;
    await started?.then((client) => client.stop()).catch(() => undefined);
  }

  async request<M extends keyof ToServer>(method: M, params: ToServer[M]["params"]): Promise<ToServer[M]["result"]> {
    const client = await this.start();
    try {
      return await client.sendRequest(`cosaving/${method}`, params);
    } catch (error) {
      // A lost connection is told once, where it is noticed.
      const isTold = error instanceof ResponseError && error.code !== LSPErrorCodes.RequestFailed;
      throw isTold ? new vscode.CancellationError() : error;
    }
  }

  /** For a request or a notification. */
  on<M extends keyof ToClient>(method: M, handler: Handler<M>): void {
    this.listeners.push((client) => {
      client.onRequest(`cosaving/${method}`, handler as never);
      client.onNotification(`cosaving/${method}`, handler as never);
    });
  }

  async configure(): Promise<void> {
    if (this.started) await this.request("configure", preferences());
  }

  private async launch(): Promise<LanguageClient> {
    if (!vscode.workspace.isTrusted) {
      throw new Problem("Co-Saving runs the workspace's code to check it, so nothing runs until you trust it.", {
        "Manage Workspace Trust": "workbench.trust.manage",
      });
    }
    this.become("starting");
    let crashes: number[] = [];
    const client = new LanguageClient(
      "cosaving",
      "Co-Saving",
      { command: await this.backend.python(), args: [...COSAVING, "lsp"], options: { cwd: this.backend.folder } },
      {
        documentSelector: [{ scheme: "file" }],
        initializationOptions: () => ({ preferences: preferences() }),
        outputChannel: this.log,
        revealOutputChannelOn: RevealOutputChannelOn.Never,
        errorHandler: {
          error: () => ({ action: ErrorAction.Continue, handled: true }),
          closed: () => {
            crashes = [...crashes.filter((time) => Date.now() - time < 180_000), Date.now()];
            if (crashes.length <= MOST_RESTARTS) return { action: CloseAction.Restart, handled: true };
            this.started = undefined;
            return { action: CloseAction.DoNotRestart, message: "Co-Saving's backend keeps stopping. See its log." };
          },
        },
      },
    );
    this.listeners.forEach((listen) => listen(client));
    client.onDidChangeState(({ newState }) =>
      this.become(newState === State.Running ? "ready" : newState === State.Starting ? "starting" : "off"),
    );
    await client.start();
    return client;
  }

  private become(health: Health): void {
    if (health === this.health) return;
    this.health = health;
    this.changes.fire(health);
  }
}

/** The manifest gives these a scope that a workspace's settings cannot reach. */
function preferences(): Preferences {
  const settings = vscode.workspace.getConfiguration("cosaving");
  const camelCase = (name: string) => name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
  return Object.fromEntries(PREFERENCES.map((name) => [name, settings.get(camelCase(name))]));
}
