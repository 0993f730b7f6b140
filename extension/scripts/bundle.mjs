// Lays out dist/extension: the extension, the run view, the backend's wheel and what uv.lock pins for it.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { build } from "esbuild";

const outdir = "dist/extension";
const shared = { bundle: true, minify: true, outdir };
const uv = (...args) => execFileSync("uv", ["--quiet", ...args], { stdio: "inherit" });
const pins = ["export", "--frozen", "--no-dev", "--no-emit-project", "--no-header", "--no-annotate"];

rmSync(outdir, { recursive: true, force: true });
const { metafile } = await build({
  ...shared,
  entryPoints: ["extension/src/extension.ts"],
  platform: "node",
  external: ["vscode"],
  metafile: true,
});
await build({ ...shared, entryPoints: ["extension/view/view.ts", "extension/view/view.css"] });
uv("build", "--wheel", "--no-create-gitignore", "--out-dir", outdir);
uv(...pins, "--output-file", `${outdir}/requirements.txt`);
for (const extra of ["embedded", "paper"]) uv(...pins, "--extra", extra, "--output-file", `${outdir}/${extra}.txt`);

// The licences of the libraries in the bundle ask that their text goes with it.
const libraries = new Set(
  Object.keys(metafile.inputs).flatMap((file) => file.match(/.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []),
);
const notices = [...libraries].sort().map((folder) => {
  const licence = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  return `${basename(folder)}\n\n${readFileSync(join(folder, licence), "utf8")}`;
});
writeFileSync(`${outdir}/ThirdPartyNotices.txt`, notices.join("\n\n"));
