// A preload under which Node on Linux takes the package's macOS branches, in this process and in each Node that it starts.
// It says nothing about APFS, BSD's tools or Seatbelt.
const childProcess = require("node:child_process");
const fs = require("node:fs");
const Module = require("node:module");

Object.defineProperty(process, "platform", { value: "darwin" });

// Packages choose their binaries by the platform, and only Linux's are installed.
const resolveFilename = Module._resolveFilename;
Module._resolveFilename = function (request, ...rest) {
  const ending = request.startsWith("@ast-grep/") ? "-gnu" : "";
  return resolveFilename.call(this, request.replace(/(?<=^@.*)darwin-(x64|arm64)/, `linux-$1${ending}`), ...rest);
};

// The tests themselves still look at processes through /proc.
const isHidden = (path) => typeof path === "string" && /^\/proc(\/|$)/.test(path) && /\/dist\/[^/]+js:/.test(caller());
const caller = () => new Error().stack.split("\n").find((line, index) => index > 0 && !line.includes(__filename)) ?? "";
for (const name of ["existsSync", "openSync", "readFileSync", "readdirSync", "readlinkSync", "statSync", "lstatSync"]) {
  const own = fs[name];
  fs[name] = (path, ...rest) => own(isHidden(path) ? `/no-such-folder${path}` : path, ...rest);
}

// The package's own processes get no NODE_OPTIONS.
globalThis.startedAsOnMacos = [];
const node = fs.realpathSync(process.execPath);
for (const name of ["spawn", "spawnSync"]) {
  const own = childProcess[name];
  childProcess[name] = (program, args, ...rest) => {
    const isNode = [node, process.execPath].includes(program) && Array.isArray(args);
    if (isNode) globalThis.startedAsOnMacos.push(...args);
    return own(program, isNode ? ["--require", __filename, ...args] : args, ...rest);
  };
}
Module.syncBuiltinESMExports();
