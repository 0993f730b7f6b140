// A reporter for `node --test` that records each test's result.
const { record, fail } = require("./node_records.cjs");

module.exports = async function* (events) {
  for await (const { type, data } of events) {
    if (type === "test:stderr") yield data.message;
    if ((type !== "test:pass" && type !== "test:fail") || data.details?.type === "suite" || data.skip || data.todo) continue;
    const failure = data.details?.error;
    const error = failure?.cause ?? failure;
    if (!failure) record({ event: "passed", name: data.name });
    else if (failure.failureType !== "subtestsFailed") fail(data.name, error, error.generatedMessage && "actual" in error);
  }
};
