// Lays out dist/extension: the extension, the run view and the backend's wheel.
import { copyFileSync, existsSync, readFileSync, rmSync } from "node:fs";
import { build } from "esbuild";

const { version } = JSON.parse(readFileSync("package.json", "utf8"));
const wheel = `cosaving-${version}-py3-none-any.whl`;
if (!existsSync(`dist/${wheel}`)) {
  console.error(`dist/${wheel} is missing. Build it with \`uv build --wheel\`.`);
  process.exit(1);
}
const outdir = "dist/extension";
const shared = { bundle: true, minify: true, outdir };
rmSync(outdir, { recursive: true, force: true });
await build({ ...shared, entryPoints: ["extension/src/extension.ts"], platform: "node", external: ["vscode"] });
await build({ ...shared, entryPoints: ["extension/view/view.ts", "extension/view/view.css"] });
copyFileSync(`dist/${wheel}`, `${outdir}/${wheel}`);
