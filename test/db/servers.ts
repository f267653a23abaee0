// Debian's PostgreSQL and MariaDB, each on a loopback port and in a scratch folder of its own.

import { once } from "node:events";
import { chownSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";
import glob from "fast-glob";
import mysql from "mysql2/promise";
import pg from "pg";
import { onTestFinished } from "vitest";
import { freePort } from "../first-try/setups.mjs";

/** It needs percent-encoding, and is in no other text. */
export const password = "hunter2/s3cr@t-pw";
const nobody = 65534;
const isRoot = process.getuid() === 0;
const postgresBin = glob.sync("/usr/lib/postgresql/*/bin", { onlyDirectories: true }).at(-1) ?? "/usr/lib/postgresql";

export { freePort };

/** Neither server runs as root, and neither outlives the test's process. */
function launch(cwd, ...argv) {
  const user = isRoot ? ["--reuid", `${nobody}`, "--regid", `${nobody}`, "--clear-groups"] : [];
  const env = { PATH: "/usr/sbin:/usr/bin:/bin", HOME: cwd, TMPDIR: cwd };
  return execa("setpriv", [...user, "--pdeathsig", "KILL", ...argv], { cwd, env, extendEnv: false });
}

export const engines = {
  postgres: {
    program: `${postgresBin}/initdb`,
    stopSignal: "SIGINT",
    prepare(root) {
      writeFileSync(join(root, "password"), password);
      const flags = ["-U", "owner", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--no-locale", "-N"];
      return launch(root, this.program, "-D", "data", ...flags);
    },
    serve: (root, port) =>
      launch(root, `${postgresBin}/postgres`, "-D", "data", "-F", "-h", "127.0.0.1", "-p", `${port}`, "-k", root),
    database: "postgres",
    async connect(url) {
      const client = new pg.Client(url);
      await client.connect();
      return { query: async (sql) => (await client.query(sql)).rows, end: () => client.end() };
    },
  },
  mysql: {
    program: "/usr/sbin/mariadbd",
    stopSignal: "SIGKILL",
    prepare(root) {
      const login = `CREATE USER owner@'127.0.0.1' IDENTIFIED BY '${password}';`;
      const rights = "GRANT ALL ON *.* TO owner@'127.0.0.1' WITH GRANT OPTION;";
      writeFileSync(join(root, "init.sql"), `CREATE DATABASE shop;\n${login}\n${rights}\n`);
      const flags = [`--datadir=${root}/data`, "--skip-test-db", "--skip-name-resolve", "--innodb-log-file-size=8M"];
      return launch(root, "mariadb-install-db", "--no-defaults", ...flags);
    },
    serve(root, port) {
      const places = [`--datadir=${root}/data`, `--socket=${root}/socket`, `--init-file=${root}/init.sql`];
      const network = ["--bind-address=127.0.0.1", `--port=${port}`, "--skip-name-resolve"];
      const settings = ["--innodb-log-file-size=8M", "--character-set-server=utf8mb4"];
      return launch(root, this.program, "--no-defaults", ...places, ...network, ...settings);
    },
    database: "shop",
    async connect(url) {
      const connection = await mysql.createConnection({ uri: url, multipleStatements: true });
      return { query: async (sql) => (await connection.query(sql))[0], end: () => connection.end() };
    },
  },
};

/** The login of `url` may do anything, so whatever is refused is refused by the read-only mode. */
export async function startServer(name) {
  const engine = engines[name];
  // Not under the test's own folder, which only its owner can enter.
  const root = mkdtempSync(join(tmpdir(), "code-mode-db-"));
  if (isRoot) chownSync(root, nobody, nobody);
  await engine.prepare(root);
  const port = await freePort();
  const server = engine.serve(root, port);
  let ending: unknown;
  const exited = server.catch((error) => error).then((outcome) => (ending = outcome));
  const url = `${name}://owner:${encodeURIComponent(password)}@127.0.0.1:${port}/${engine.database}`;
  for (;;) {
    const admin = await engine.connect(url).catch(() => sleep(100));
    if (ending) throw ending;
    if (!admin) continue;
    async function stop() {
      await admin.end();
      server.kill(engine.stopSignal);
      await exited;
      rmSync(root, { recursive: true });
    }
    return { url, port, root, admin: admin.query, stop };
  }
}

/** A way to the server whose connections the test can cut, as a network would. With `hangsUp: false` it closes none by itself. */
export async function relayTo({ url, port }, { hangsUp = true } = {}) {
  const sockets = [];
  const relay = createServer({ allowHalfOpen: !hangsUp }, (client) => {
    const server = connect(port, "127.0.0.1");
    for (const socket of [client, server]) sockets.push(socket.on("error", () => socket.destroy()));
    client.pipe(server).pipe(client, { end: hangsUp });
    if (hangsUp) server.on("error", () => client.destroy());
  }).listen(0, "127.0.0.1");
  await once(relay, "listening");
  function cut() {
    for (const socket of sockets.splice(0)) socket.destroy();
  }
  onTestFinished(() => {
    cut();
    relay.close();
  });
  return { url: url.replace(`:${port}/`, `:${relay.address().port}/`), cut };
}
