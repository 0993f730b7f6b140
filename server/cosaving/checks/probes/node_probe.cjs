// Loaded before a program: records how it fails, and ends it as soon as it shows that it would run on.
const fs = require("node:fs");
const net = require("node:net");
const { record, fail } = require("./node_records.cjs");

function stop(note) {
  record({ event: "stopped", note, loaded: Object.keys(require.cache) });
  process.reallyExit(0);
}

function before(owner, name, action) {
  const original = owner[name];
  owner[name] = function (...args) {
    action(...args);
    return original.apply(this, args);
  };
}

const stopSoon = (note) => setTimeout(stop, 30, note);
const readsInput = (file) => (file === 0 || file === "/dev/stdin") && stop("waits for input");
for (const name of ["readFileSync", "readFile", "readSync", "read", "openSync"]) before(fs, name, readsInput);
before(net.Server.prototype, "listen", () => stopSoon("serves a port"));
before(globalThis, "setInterval", () => setTimeout(stop, 200, "keeps running"));
require("node:module").syncBuiltinESMExports();

let input;
Object.defineProperty(process, "stdin", {
  get() {
    const { Readable } = require("node:stream");
    return (input ??= Object.assign(new Readable({ read: () => stopSoon("waits for input") }), { fd: 0, setRawMode() {} }));
  },
});

process.on("uncaughtExceptionMonitor", (error) => fail(process.argv[1], error));
process.on("exit", (status) => {
  const note = status ? "exits with a message when given no arguments" : "";
  record({ event: "stopped", note, loaded: Object.keys(require.cache) });
});
