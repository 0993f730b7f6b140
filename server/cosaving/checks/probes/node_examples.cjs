// Runs a requirement's assertions. They are appended to a copy of the module, where all its names are in scope.
const assert = require("node:assert");
const fs = require("node:fs");
const { inspect } = require("node:util");

const record = (fields) => fs.appendFileSync(process.env.COSAVING_RECORDS, JSON.stringify(fields) + "\n");

function fail(name, error) {
  const compared = error?.code === "ERR_ASSERTION";
  const message = compared ? `got ${inspect(error.actual, { breakLength: Infinity })}` : (error?.message ?? error);
  const [kind, stack] = [error?.name ?? "Error", error?.stack ?? ""].map(String);
  record({ event: "failed", name, kind, message: String(message), stack });
}

let examples = [];
globalThis.cosavingExamples = (exported, found) => {
  for (const [name, value] of Object.entries(exported ?? {})) globalThis[name] ??= value;
  if (typeof exported === "function") globalThis[exported.name] ??= exported;
  examples = found;
};

(async () => {
  await import(process.argv.pop()).catch((error) => fail("module", error));
  for (const [number, example] of examples.entries()) {
    const name = String(number);
    record({ event: "started", name });
    try {
      await example(assert, { assert });
      record({ event: "passed", name });
    } catch (error) {
      fail(name, error);
    }
  }
  process.exit(0);
})();
