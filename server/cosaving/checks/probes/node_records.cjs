// Writes what happens as one JSON object a line.
const fs = require("node:fs");
const { inspect } = require("node:util");

const records = fs.openSync(process.env.COSAVING_RECORDS, "a");
exports.record = (fields) => fs.writeSync(records, JSON.stringify(fields) + "\n");

// Of a comparison, the value that it got says more than Node's message does.
exports.fail = (name, error, isComparison) => {
  const said = isComparison ? `got ${inspect(error.actual, { breakLength: Infinity })}` : (error?.message ?? error);
  const [kind, message, stack] = [error?.name ?? "Error", said, error?.stack ?? ""].map(String);
  exports.record({ event: "failed", name, kind, message, stack });
};
