// A reporter for `node --test` that records each test's result.
const fs = require("node:fs");

module.exports = async function* (events) {
  for await (const { type, data } of events) {
    if ((type !== "test:pass" && type !== "test:fail") || data.details?.type === "suite" || data.skip || data.todo) {
      if (type === "test:stderr") yield data.message;
      continue;
    }
    const failure = data.details?.error;
    if (failure?.failureType === "subtestsFailed") continue;
    const error = failure?.cause ?? failure;
    const compared = error?.generatedMessage && "actual" in error;
    const message = compared ? `got ${require("node:util").inspect(error.actual, { breakLength: Infinity })}` : error?.message;
    const fields = failure
      ? { event: "failed", kind: String(error.name ?? "Error"), message: String(message ?? error), stack: String(error.stack ?? "") }
      : { event: "passed" };
    fs.appendFileSync(process.env.COSAVING_RECORDS, JSON.stringify({ name: data.name, ...fields }) + "\n");
  }
};
