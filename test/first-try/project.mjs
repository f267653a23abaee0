// A task's scratch folder, read and written with plain Node so that no check depends on the product.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const packages = fileURLToPath(new URL("../../node_modules/", import.meta.url));

export class Project {
  #servers = [];

  constructor(root) {
    this.root = root;
  }

  /** Copies a folder of a package that the lockfile pins. */
  copyPackage(from, to = ".") {
    cpSync(join(packages, from), this.path(to), { recursive: true, dereference: true });
  }

  path = (name) => join(this.root, name);
  has = (name) => existsSync(this.path(name));
  bytes = (name) => readFileSync(this.path(name));
  read = (name) => readFileSync(this.path(name), "utf8");
  json = (name) => JSON.parse(this.read(name));
  lines = (name) => this.read(name).replace(/\n$/, "").split("\n");
  require = (name) => createRequire(import.meta.url)(this.path(name));
  isExecutable = (name) => (lstatSync(this.path(name)).mode & 0o100) !== 0;

  put(files, mode) {
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(this.path(name)), { recursive: true });
      writeFileSync(this.path(name), content, { mode });
    }
  }

  append(name, text) {
    this.put({ [name]: this.read(name) + text });
  }

  /** The sorted paths that match, outside git's folder and the tool's job workspaces. */
  files(pattern = /./) {
    const walk = (prefix) =>
      readdirSync(this.path(prefix), { withFileTypes: true }).flatMap((entry) => {
        const name = prefix + entry.name;
        if (name === ".git" || name === ".agents/jobs") return [];
        return entry.isDirectory() ? walk(`${name}/`) : name;
      });
    return walk("")
      .filter((name) => pattern.test(name))
      .sort();
  }

  /** Each line for which `wanted` holds, in the files that match. */
  scan(pattern, wanted) {
    return this.files(pattern).flatMap((file) =>
      this.lines(file).flatMap((text, index) => (wanted(text) ? { file, line: index + 1, text } : [])),
    );
  }

  /** The new text of each matching file that `change` would alter. Writes nothing. */
  rewritten(pattern, change) {
    const pairs = this.files(pattern).map((name) => [name, change(this.read(name), name)]);
    return Object.fromEntries(pairs.filter(([name, text]) => text !== this.read(name)));
  }

  git(...args) {
    const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
    return execFileSync("git", args, { cwd: this.root, env, encoding: "utf8", stdio: "pipe" }).trimEnd();
  }

  /** Commits everything, in a new repository if there is none, and returns the hash. */
  commit(subject = "Import the sources", author = "Importer", date = "2023-12-01T12:00:00Z") {
    if (!this.has(".git")) {
      this.git("init", "-q", "-b", "main");
      this.append(".git/config", "[user]\nname = Test\nemail = test@example.com\n[gc]\nauto = 0\n");
    }
    this.git("add", "-A");
    this.git("commit", "-q", "-m", subject, "--author", `${author} <dev@example.com>`, "--date", date);
    return this.git("rev-parse", "HEAD");
  }

  /** A loopback server that lasts until `close`. Resolves to its URL. */
  async serve(handler) {
    const server = createServer(handler);
    this.#servers.push(server);
    await once(server.listen(0, "127.0.0.1"), "listening");
    return `http://127.0.0.1:${server.address().port}`;
  }

  close() {
    for (const server of this.#servers) server.close().closeAllConnections();
  }
}
