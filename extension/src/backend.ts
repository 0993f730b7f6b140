// The backend's own Python environment, made in global storage from the bundled wheel and its pinned requirements.
import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readdir, readFile, rm, stat, utimes, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import * as vscode from "vscode";
import { messageOf, Problem, withProgress } from "./messages";
import type { Extra } from "./protocol";

const PYTHONS = ["python3", "python", "py", "python3.15", "python3.14", "python3.13", "python3.12", "python3.11"];
const PRINT_BASE_PYTHON = "import sys; assert sys.version_info >= (3, 11); print(sys._base_executable)";
const UNUSED_MILLISECONDS = 7 * 86_400_000;
const READY = "ready";
const EXTRAS = { embedded: "llama.cpp", paper: "the embeddings for the paper policy" };
/** -I keeps the current folder and PYTHONPATH off the module path. */
export const COSAVING = ["-I", "-m", "cosaving"];

export class Backend implements vscode.Disposable {
  readonly folder: string;
  private readonly bundled: Record<"wheel" | "requirements" | Extra["name"], string>;
  private readonly closing = new AbortController();

  constructor(
    context: vscode.ExtensionContext,
    private readonly log: vscode.LogOutputChannel,
  ) {
    this.folder = join(context.globalStorageUri.fsPath, "backend");
    const file = (name: string) => context.asAbsolutePath(join("dist", "extension", name));
    this.bundled = {
      wheel: file(`cosaving-${context.extension.packageJSON.version}-py3-none-any.whl`),
      requirements: file("requirements.txt"),
      embedded: file("embedded.txt"),
      paper: file("paper.txt"),
    };
  }

  dispose(): void {
    this.closing.abort();
  }

  /** The environment's interpreter. The environment is made if what is bundled has none yet. */
  async python(): Promise<string> {
    const settings = vscode.workspace.getConfiguration("cosaving");
    const chosen = settings.get<string>("python", "");
    const digest = createHash("sha256").update(chosen);
    for (const file of Object.values(this.bundled)) digest.update(await readFile(file));
    const prefix = join(this.folder, `${digest.digest("hex").slice(0, 12)}-`);
    await mkdir(this.folder, { recursive: true });
    const all = (await readdir(this.folder)).map((name) => join(this.folder, name));
    const requirements = this.bundled[settings.get("model") === "embedded" ? "embedded" : "requirements"];
    const environment =
      all.find((made) => made.startsWith(prefix) && existsSync(join(made, READY)) && existsSync(pythonOf(made))) ??
      (await this.make(prefix, chosen, requirements));
    await utimes(environment, new Date(), new Date());
    void Promise.allSettled(all.map(removeIfUnused));
    return pythonOf(environment);
  }

  async installExtra(name: Extra["name"]): Promise<void> {
    const python = await this.python();
    await withProgress(`Co-Saving: installing ${EXTRAS[name]}`, (_, token) =>
      this.install(python, token, "-r", this.bundled[name]),
    );
  }

  async downloadModel(): Promise<void> {
    const python = await this.python();
    await withProgress("Co-Saving", (progress, token) => {
      let shown = 0;
      return this.run(python, [...COSAVING, "download", "--json"], token, (line) => {
        if (!line.startsWith("{")) return;
        const { text, share } = JSON.parse(line) as { text?: string; share?: number | null };
        progress.report({ message: text, increment: 100 * ((share ?? shown) - shown) });
        shown = share ?? shown;
      });
    });
  }

  private make(prefix: string, chosen: string, requirements: string): Promise<string> {
    return withProgress("Co-Saving: setting up", async (progress, token) => {
      progress.report({ message: "looking for Python" });
      const base = await this.findPython(chosen ? [chosen] : PYTHONS, token);
      const hasUv = await this.hasUv(token);
      if (!base && (chosen || !hasUv)) {
        const cause = chosen ? `${chosen} is not one` : "found none";
        throw new Problem(
          `Co-Saving needs Python 3.11 or newer, and ${cause}. Install it, or give its path in the cosaving.python setting.`,
          {
            "Get Python": "cosaving.getPython",
            "Try Again": "cosaving.restart",
          },
        );
      }
      // A folder of its own, since another window may be making one too.
      const environment = await mkdtemp(prefix);
      try {
        progress.report({ message: "installing the backend" });
        await (hasUv
          ? this.run("uv", ["venv", "--no-project", "--python", base ?? ">=3.11", environment], token)
          : this.run(base!, ["-I", "-m", "venv", environment], token));
        // Apart, since pip takes hashes for all that it installs or for none.
        await this.install(pythonOf(environment), token, "-r", requirements);
        await this.install(pythonOf(environment), token, this.bundled.wheel);
        await writeFile(join(environment, READY), "");
        return environment;
      } catch (error) {
        await rm(environment, { recursive: true, force: true, maxRetries: 3 });
        if (token.isCancellationRequested) throw error;
        throw new Problem(`Co-Saving's backend could not be installed: ${messageOf(error)}`, {
          "Show the Log": "cosaving.showLog",
          "Try Again": "cosaving.restart",
        });
      }
    });
  }

  private async install(python: string, token: vscode.CancellationToken, ...wanted: string[]): Promise<void> {
    const install = ["pip", "install", "--no-deps", ...wanted];
    if (await this.hasUv(token)) return this.run("uv", [...install, "--python", python], token);
    // An environment that uv made has no pip.
    if (!existsSync(join(dirname(python), process.platform === "win32" ? "pip3.exe" : "pip3")))
      await this.run(python, ["-I", "-m", "ensurepip"], token);
    await this.run(python, ["-I", "-m", ...install, "--disable-pip-version-check"], token);
  }

  /** Never a project's environment, even where that is first on the PATH. */
  private async findPython(commands: string[], token: vscode.CancellationToken): Promise<string | undefined> {
    for (const command of commands) {
      let found: string | undefined;
      const args = ["-I", "-S", "-X", "utf8", "-c", PRINT_BASE_PYTHON];
      if (await succeeds(this.run(command, args, token, (line) => (found = line)))) return found;
    }
    return undefined;
  }

  private hasUv(token: vscode.CancellationToken): Promise<boolean> {
    return succeeds(this.run("uv", ["--version"], token));
  }

  private run(command: string, args: string[], token: vscode.CancellationToken, onLine = this.log.info): Promise<void> {
    this.log.info(`> ${command} ${args.join(" ")}`);
    return new Promise((resolve, reject) => {
      const { signal } = this.closing;
      const child = spawn(command, args, {
        cwd: this.folder,
        stdio: ["ignore", "pipe", "pipe"],
        windowsHide: true,
        signal,
      });
      const cancellation = token.onCancellationRequested(() => child.kill());
      const complaints: string[] = [];
      createInterface(child.stdout).on("line", onLine);
      createInterface(child.stderr).on("line", (line) => {
        this.log.info(line);
        if (line.trim()) complaints.push(line.trim());
      });
      child.on("error", reject);
      child.on("exit", () => token.isCancellationRequested && reject(new vscode.CancellationError()));
      child.on("close", (code) => {
        cancellation.dispose();
        if (code === 0) resolve();
        else reject(new Error(complaints.slice(-3).join(" ") || `${command} ended with code ${code}.`));
      });
    });
  }
}

function pythonOf(environment: string): string {
  return process.platform === "win32" ? join(environment, "Scripts", "python.exe") : join(environment, "bin", "python");
}

function succeeds(work: Promise<void>): Promise<boolean> {
  return work.then(
    () => true,
    (error) => (error instanceof vscode.CancellationError ? Promise.reject(error) : false),
  );
}

/** Not at once, since a window with the extension's previous version may still be open. */
async function removeIfUnused(environment: string): Promise<void> {
  if (Date.now() - (await stat(environment)).mtimeMs > UNUSED_MILLISECONDS) await rm(environment, { recursive: true });
}
