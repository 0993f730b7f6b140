// Runs a requirement's assertions. They are appended to a copy of the module, where all its names are in scope.
const assert = require("node:assert");
const { record, fail } = require("./node_records.cjs");

let examples = [];
globalThis.cosavingExamples = (exported, found) => {
  for (const [name, value] of Object.entries(exported ?? {})) globalThis[name] ??= value;
  if (typeof exported === "function") globalThis[exported.name] ??= exported;
  examples = found;
};

(async () => {
  await import(process.argv.pop()).catch((error) => fail("module", error, error?.code === "ERR_ASSERTION"));
  for (const [number, example] of examples.entries()) {
    const name = String(number);
    record({ event: "started", name });
    try {
      await example(assert, { assert });
      record({ event: "passed", name });
    } catch (error) {
      fail(name, error, error?.code === "ERR_ASSERTION");
    }
  }
  process.exit(0);
})();
