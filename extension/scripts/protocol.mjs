// Writes the TypeScript types from the protocol's schema. With --check, fails if they are stale.
import { readFile, writeFile } from "node:fs/promises";
import { compile } from "json-schema-to-typescript";

const target = "extension/src/protocol.ts";
// A title on each field would become a type of its own.
const withoutTitles = (key, value) => (key === "title" && typeof value === "string" ? undefined : value);
const schema = JSON.parse(await readFile("shared/protocol.schema.json", "utf8"), withoutTitles);
const types = await compile(schema, "Protocol", {
  bannerComment: "// Generated from shared/protocol.schema.json by `npm run protocol`.",
  style: { printWidth: 120 },
});
if (!process.argv.includes("--check")) {
  await writeFile(target, types);
} else if ((await readFile(target, "utf8")).replaceAll("\r\n", "\n") !== types) {
  console.error(`${target} is stale. Run \`npm run protocol\`.`);
  process.exit(1);
}
