import { copyFileSync, existsSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { describe, expect, onTestFinished, test } from "vitest";
import { descendants, open, openSdk, processes } from "../support/fixtures.js";
import { cli, needs, packageRoot, programs } from "../support/machine.js";
import { folder, text, tree } from "../support/project.js";
import { sqliteFile } from "./sqlite.js";

const users = `CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT);
  INSERT INTO users VALUES (1, 'Zoë'), (9007199254740992, 'even'), (9007199254740993, 'odd');`;
const counting = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c LIMIT 1000000000)";
/** It outlasts every wait of a test, and still ends by itself. */
const endless = `return db.query("app.db", "${counting} SELECT count(*) FROM c, users")`;

function project(sql = users, name = "app.db") {
  const root = folder();
  sqliteFile(join(root, name), sql).close();
  return root;
}

const readersUnder = (pid) => descendants(pid).filter(({ command }) => /^\S+(node|bun) .*db-reader/.test(command));
/** Whether it has used a second of CPU time, which only the query can have taken. */
const isBusy = ({ pid }) => Number(text("/proc", `${pid}/stat`).split(") ")[1].split(" ")[11]) > 100;
const areGone = (gone) => () => processes().every(({ pid }) => !gone.some((reader) => reader.pid === pid));

test("tables and views are listed, and a broken one does not hide the rest", async () => {
  const root = project(
    `${users} CREATE VIEW broken AS SELECT * FROM gone; CREATE VIRTUAL TABLE notes USING fts5(body)`,
  );
  const run = await open(root).run('db.tables("app.db")');
  expect(run.result).toEqual([
    { name: "broken", columns: [] },
    { name: "notes", columns: [{ name: "body", type: "" }] },
    {
      name: "users",
      columns: [
        { name: "id", type: "INTEGER" },
        { name: "name", type: "TEXT" },
      ],
    },
  ]);
  expect(run.notes).toEqual([expect.stringMatching(/columns of broken: no such table/)]);
});

test("REGEXP matches, and a malformed pattern is an error", async () => {
  const { db } = openSdk(project());
  const matches = async (value, pattern) =>
    (await db.query("app.db", "SELECT ? REGEXP ? AS is_", [value, pattern]))[0].is_;
  expect(await db.query("app.db", "SELECT name FROM users WHERE id REGEXP '993$'")).toEqual([{ name: "odd" }]);
  expect(await matches("Zoë-🙂", String.raw`(?i)^z\p{L}+\-.$`)).toBe(1);
  expect(await matches("Zoë", "^z")).toBe(0);
  expect(await matches(Buffer.from("ab"), "^ab$")).toBe(1);
  expect(await matches(null, "null")).toBe(null);
  await expect(matches("a", "(")).rejects.toMatchObject({
    code: "INVALID_ARGUMENT",
    message: expect.stringContaining('REGEXP cannot use "("'),
  });
});

test("a REGEXP that backtracks without end stops with its run", async () => {
  const { run, value } = open(project());
  const sql = `SELECT '${"a".repeat(60)}!' REGEXP '^(a+)+$'`;
  expect((await run(`return db.query("app.db", "${sql}")`, { timeout: 2_000 })).status).toBe("timeout");
  expect(await value(`db.query("app.db", "SELECT 'a' REGEXP 'a' AS n")`)).toEqual([{ n: 1 }]);
});

test("the script for databases in docs/TOOLS.md gives what it says", async () => {
  const [, section] = text(packageRoot, "docs/TOOLS.md").split("\n## Databases\n");
  const [, code, expected] = /^```ts\n(.*?)^\/\/ → (.*?)$/ms.exec(section);
  expect(await open(project()).value(code)).toEqual(JSON.parse(expected));
});

test("values travel as parameters, and come back exact", async () => {
  const name = "my dätä #1?%20.db";
  const { db } = openSdk(project(users, name));
  expect(await db.query(name, "SELECT * FROM users WHERE id IN (?, ?)", [1, 9007199254740993n])).toEqual([
    { id: 1, name: "Zoë" },
    { id: 9007199254740993n, name: "odd" },
  ]);
  const values = [Buffer.from([0, 255]), "'; --", 0.5, null, true, new Date(0), 2 ** 40];
  const [row] = await db.query(name, "SELECT ? a, ? b, ? c, ? d, ? e, ? f, typeof(?) g, 1 AS __proto__", values);
  expect(Object.values(row)).toEqual([...values.slice(0, 4), 1, "1970-01-01T00:00:00.000Z", "integer", 1]);
  expect(await db.query(name, "PRAGMA table_info(users)")).toHaveLength(2);
});

test("rows are bounded while they stream, and a repeated column is kept", async () => {
  const { run } = open(project());
  const counted = (sql, options = "{}") =>
    run(`const rows = await db.query("app.db", "${sql}", [], ${options}); return [rows.length, rows.truncated]`);
  expect(await counted(`${counting} SELECT n FROM c`)).toMatchObject({
    result: [10_000, true],
    notes: [expect.stringContaining("maxRows")],
  });
  expect(await counted("SELECT * FROM users", "{ maxRows: 3 }")).toMatchObject({ result: [3, false], notes: [] });
  expect(await run('db.query("app.db", "SELECT 1 id, 2 id, 3 id_2")')).toMatchObject({
    result: [{ id: 1, id_3: 2, id_2: 3 }],
    notes: [expect.stringContaining("id_3")],
  });
});

test("a result is bounded in size, and a query in memory", async () => {
  const { db } = openSdk(project());
  const rows = await db.query("app.db", `${counting} SELECT zeroblob(1000000) FROM c`, [], { maxRows: 200 });
  expect([rows.length, rows.truncated]).toEqual([33, true]);
  const sorted = `${counting} SELECT b FROM (SELECT n, zeroblob(1000000) || n b FROM c LIMIT 3000) ORDER BY -n`;
  await expect(db.query("app.db", sorted)).rejects.toThrow("more than 1024 MiB of memory");
  expect(await db.query("app.db", "SELECT 1 one")).toEqual([{ one: 1 }]);
});

test("a second statement is refused, and a semicolon or comment is not one", async () => {
  const { db } = openSdk(project());
  for (const sql of ["SELECT ';' a", "SELECT ';' a;", "; SELECT ';' a; -- b; c\n/* d; */ ;", "SELECT ';' a -- b;"]) {
    expect(await db.query("app.db", sql), sql).toEqual([{ a: ";" }]);
  }
  for (const sql of ["SELECT 1; SELECT 2", "SELECT ';'; -- a\nDELETE FROM users;", "SELECT ?;SELECT 2"]) {
    await expect(db.query("app.db", sql), sql).rejects.toThrow("it takes one statement");
  }
});

test("bad input names its cause", async () => {
  const root = project();
  const { db, write } = openSdk(root);
  await write("text.db", "not a database, but long enough to have a header");
  const cases = [
    [["app.db", "SELECT * FROM nope"], "INVALID_ARGUMENT", "no such table: nope"],
    [["app.db", "SELECT ?, ?", [1]], "INVALID_ARGUMENT", "params has 1 value"],
    [["app.db", "SELECT 1", [1]], "INVALID_ARGUMENT", "params has 1 value"],
    [["app.db", "SELECT ?", [undefined]], "INVALID_ARGUMENT", "params.0 must be"],
    [["app.db", "SELECT ?", ["a\0b"]], "INVALID_ARGUMENT", "NUL character"],
    [["app.db", "SELECT ?", [[1]]], "INVALID_ARGUMENT", "only PostgreSQL"],
    [["app.db", "SELECT 1", [], { limit: 1 }], "INVALID_ARGUMENT", 'unknown option "limit"'],
    [["app.db", "-- nothing"], "DENIED", "gives no rows"],
    [["SELECT 1"], "INVALID_ARGUMENT", "then the SQL"],
    [["text.db", "SELECT * FROM users"], "INVALID_ARGUMENT", "not a database"],
    [["ap.db", "SELECT 1"], "ENOENT", "no database and no file"],
    [[".", "SELECT 1"], "EISDIR", "folder"],
    [["postgres://127.0.0.1:1/a", "SELECT 1"], "INVALID_ARGUMENT", "takes no URL"],
  ];
  for (const [args, code, words] of cases) {
    const outcome = await db.query(...args).catch((error) => error);
    expect.soft(outcome, args.join()).toMatchObject({ code, message: expect.stringContaining(words) });
  }
  expect(readdirSync(root).sort()).toEqual(["app.db", "text.db"]);
});

test("a file needs read, by its own name and through a link", async () => {
  const root = project(users, "secret.db");
  const outside = join(project(), "app.db");
  copyFileSync(outside, join(root, "open.db"));
  symlinkSync("secret.db", join(root, "link.db"));
  const { db } = openSdk(root, { permission: { read: { "secret.db": "deny" } } });
  expect(await db.tables("open.db")).toHaveLength(1);
  await expect(db.tables("secret.db")).rejects.toThrow('read "secret.db" is denied');
  await expect(db.tables("link.db")).rejects.toThrow('read "secret.db" is denied');
  await expect(db.tables(outside)).rejects.toThrow(/external_directory .* is denied/);
});

describe.for(["required", "off"])("with sandbox.mode %s", (mode) => {
  function dbOf(context, root) {
    if (mode === "required") needs(context, "bwrap");
    return openSdk(root, { sandbox: { mode } }).db;
  }

  test("nothing is written, and no other file is read", async (context) => {
    const root = project();
    copyFileSync(join(root, "app.db"), join(root, "other.db"));
    const db = dbOf(context, root);
    const before = tree(root);
    const refused = [
      "DELETE FROM users",
      "DELETE FROM users RETURNING id",
      "PRAGMA query_only = off",
      "PRAGMA journal_mode = WAL",
      "PRAGMA user_version = 7",
      `ATTACH '${root}/other.db' AS other`,
      `VACUUM INTO '${root}/copy.db'`,
    ];
    for (const sql of refused) {
      expect.soft(await db.query("app.db", sql).catch((error) => error), sql).toMatchObject({ code: "DENIED" });
    }
    await expect(db.query("app.db", "SELECT load_extension('x')")).rejects.toThrow("no file but this one");
    expect(await db.query("app.db", "SELECT count(*) n FROM users")).toEqual([{ n: 3 }]);
    expect(tree(root)).toEqual(before);
  });

  test("a file in WAL mode is read whole: open, copied with its log, or closed", async (context) => {
    const root = folder();
    const db = dbOf(context, root);
    const count = async (name) => (await db.query(name, "SELECT count(*) n FROM users"))[0].n;
    const application = sqliteFile(join(root, "app.db"), `PRAGMA journal_mode = WAL; ${users}`);
    expect(await count("app.db")).toBe(3);
    const readers = readersUnder(process.pid);
    application.exec("INSERT INTO users VALUES (2, 'new'); BEGIN; INSERT INTO users VALUES (3, 'uncommitted')");
    expect(await count("app.db")).toBe(4);
    readers.push(...readersUnder(process.pid));
    application.exec("ROLLBACK");
    for (const suffix of ["", "-wal"]) copyFileSync(join(root, `app.db${suffix}`), join(root, `copy.db${suffix}`));
    await expect.poll(() => readersUnder(process.pid)).toEqual([]);
    // One that is exiting has lost its command line before its locks.
    await expect.poll(() => readers.filter(({ pid }) => existsSync(`/proc/${pid}`))).toEqual([]);
    application.close();
    expect(readdirSync(root).sort()).toEqual(["app.db", "copy.db", "copy.db-wal"]);
    const before = tree(root);
    expect([await count("app.db"), await count("copy.db")]).toEqual([4, 4]);
    const { "copy.db-shm": index, ...after } = tree(root);
    expect(after).toEqual(before);
    expect(index !== undefined).toBe(mode === "off");
  });

  test.for(["keeps open", "opens and closes"])("a file that a writer %s is never seen torn", async (how, context) => {
    const accounts = `CREATE TABLE accounts AS ${counting} SELECT n, 0 balance, zeroblob(2000) FROM c LIMIT 200`;
    const root = project(`PRAGMA journal_mode = WAL; ${accounts}`);
    const db = dbOf(context, root);
    const code = `const { DatabaseSync } = require("@photostructure/sqlite");
      let database;
      setInterval(() => {
        database ??= new DatabaseSync(process.argv[1], { timeout: 5000 });
        database.exec("PRAGMA synchronous = OFF; UPDATE accounts SET balance = balance + 1");
        if (${how !== "keeps open"}) database = database.close();
      }, 15);`;
    const settings = { cwd: packageRoot, timeout: 50_000, reject: false };
    const writer = execa(process.execPath, ["-e", code, join(root, "app.db")], settings);
    onTestFinished(() => void writer.kill());
    for (let high = 0; high < 60; ) {
      const [seen] = await db.query("app.db", "SELECT min(balance) low, max(balance) high FROM accounts");
      expect(seen.low).toBe(seen.high);
      expect(seen.high).toBeGreaterThanOrEqual(high);
      high = seen.high;
    }
  });

  test("an endless query ends with its run, and holds up no other", async (context) => {
    if (mode === "required") needs(context, "bwrap");
    const { run, value } = open(project(), { sandbox: { mode } });
    const cancel = new AbortController();
    const cancelled = run(endless, { signal: cancel.signal });
    await expect.poll(() => readersUnder(process.pid)).toHaveLength(1);
    const readers = readersUnder(process.pid);
    expect(await value('db.query("app.db", "SELECT 1 one")', { sessionID: "other" })).toEqual([{ one: 1 }]);
    cancel.abort();
    expect((await cancelled).status).toBe("aborted");
    expect(areGone(readers)()).toBe(true);
    expect((await run(endless, { timeout: 1_000 })).output).toMatch(/Timeout.*db\.query\("app\.db"\)/);
    await expect.poll(() => readersUnder(process.pid)).toEqual([]);
  });

  test.for(["node", "bun"])("on %s, an endless query ends when its host is killed", async (runtime, context) => {
    needs(context, "bwrap", ...(runtime === "bun" ? ["bun"] : []));
    const cwd = folder({ "options.json": JSON.stringify({ sandbox: { mode } }) });
    sqliteFile(join(cwd, "app.db"), users).close();
    const argv = [cli, "run", "--config", "options.json", "-e", endless];
    const host = execa(programs[runtime] ?? process.execPath, argv, { cwd, reject: false });
    await expect.poll(() => readersUnder(host.pid).filter(isBusy)).toHaveLength(1);
    const readers = readersUnder(host.pid);
    host.kill("SIGKILL");
    await expect.poll(areGone(readers)).toBe(true);
  });
});
