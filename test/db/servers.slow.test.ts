import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { beforeAll, beforeEach, describe, expect, test } from "vitest";
import { open, openSdk, setEnv } from "../support/fixtures.js";
import { cli, needs, programs } from "../support/machine.js";
import { script } from "../support/model.js";
import { runOpenCode } from "../support/opencode.js";
import { folder } from "../support/project.js";
import { engines, freePort, password, relayTo, startServer } from "./servers.js";
import { sqliteFile } from "./sqlite.js";

const dialects = {
  postgres: {
    placeholder: "$1",
    setup: `CREATE SEQUENCE counter;
      CREATE FUNCTION sneak() RETURNS int LANGUAGE sql AS $$ INSERT INTO users VALUES (7, 'sneak') RETURNING 1 $$;`,
    nextInSequence: "SELECT nextval('counter')",
    // It outlasts every wait of a test, and still ends by itself.
    endless: "SELECT pg_sleep(50) AS endless",
    manyRows: "SELECT generate_series(1, 2000000000) AS endless",
    wideRows: "SELECT repeat('x', 1000000) AS endless, generate_series(1, 5000)",
    running: "SELECT pid AS id FROM pg_stat_activity WHERE query LIKE '%AS endless%' AND pid <> pg_backend_pid()",
    kill: (id) => `SELECT pg_terminate_backend(${id})`,
    escapes: [
      "SET TRANSACTION READ WRITE",
      "SET default_transaction_read_only = off",
      "RESET transaction_read_only",
      "ALTER SYSTEM SET default_transaction_read_only = off",
      "SELECT set_config('transaction_read_only', 'off', false)",
      "SELECT set_config('transaction_read_only', NULL, true), sneak()",
      "DO $$ BEGIN COMMIT; INSERT INTO users VALUES (7, 'x'); END $$",
    ],
    exportTo: (file) => `COPY users TO '${file}'`,
    kinds: `SELECT 1.10::numeric AS money, DATE '2024-02-29' AS day, TIMESTAMP '2024-02-29 23:30:00' AS moment,
        '\\x00ff'::bytea AS bytes, doc, NULL AS nothing, 0.5::float8 AS half FROM docs WHERE id = 1`,
  },
  mysql: {
    placeholder: "?",
    setup: `CREATE SEQUENCE counter;
      CREATE FUNCTION sneak() RETURNS int BEGIN INSERT INTO users VALUES (7, 'sneak'); RETURN 1; END;
      CREATE PROCEDURE escape_it() BEGIN COMMIT; SET SESSION tx_read_only = 0; DELETE FROM users; COMMIT; END;`,
    nextInSequence: "SELECT NEXTVAL(counter)",
    endless: "SELECT BENCHMARK(300000000, MD5('a')) AS endless",
    manyRows: "SELECT seq AS endless FROM seq_1_to_2000000000",
    wideRows: "SELECT REPEAT('x', 1000000) AS endless FROM seq_1_to_5000",
    // It is also listed for a moment while it is prepared.
    running: "SELECT id FROM information_schema.processlist WHERE info LIKE '%AS endless%' AND command = 'Execute'",
    kill: (id) => `KILL ${id}`,
    escapes: [
      "SET SESSION TRANSACTION READ WRITE",
      "START TRANSACTION READ WRITE",
      "SET GLOBAL read_only = 0",
      "SET STATEMENT tx_read_only = 0 FOR DROP TABLE users",
      "SET STATEMENT tx_read_only = 0 FOR DELETE FROM users RETURNING id",
      "SET STATEMENT tx_read_only = 0 FOR SELECT sneak()",
      "BEGIN NOT ATOMIC COMMIT; SET SESSION tx_read_only = 0; DELETE FROM users; COMMIT; SELECT 1; END",
      "CALL escape_it()",
      "OPTIMIZE TABLE users",
    ],
    exportTo: (file) => `SELECT * FROM users INTO OUTFILE '${file}'`,
    kinds: `SELECT 1.10 AS money, DATE '2024-02-29' AS day, TIMESTAMP '2024-02-29 23:30:00' AS moment,
        x'00ff' AS bytes, doc, NULL AS nothing, 5e-1 AS half FROM docs WHERE id = 1`,
  },
};

describe.for(["postgres", "mysql"])("%s", (name) => {
  const dialect = dialects[name];
  const { placeholder } = dialect;
  let server: Awaited<ReturnType<typeof startServer>>;
  const contents = () => server.admin("SELECT CONCAT(id, name) AS whole FROM users ORDER BY id");
  const running = () => server.admin(dialect.running);
  const options = (url = server.url) => ({ databases: { shop: url } });
  const query = (sql) => `return db.query("shop", ${JSON.stringify(sql)})`;

  beforeAll(async () => {
    if (!existsSync(engines[name].program)) return;
    server = await startServer(name);
    await server.admin(`CREATE TABLE users (id bigint PRIMARY KEY, name varchar(40));
      INSERT INTO users VALUES (1, 'Zoë 🙂'), (9007199254740992, 'even'), (9007199254740993, 'odd');
      CREATE VIEW names AS SELECT name FROM users;
      CREATE TABLE docs (id int, doc json);
      INSERT INTO docs VALUES (1, '{"a": [1]}'), (2, '{"id": 9007199254740993}');
      ${dialect.setup}`);
    return server.stop;
  });
  beforeEach((context) => needs(context, engines[name].program));

  test("tables and views are listed with their columns", async () => {
    const tables = await openSdk({}, options()).db.tables("shop");
    expect(tables.map((table) => table.name)).toEqual(expect.arrayContaining(["docs", "names", "users"]));
    expect(tables.length).toBeLessThan(5);
    expect(tables.find((table) => table.name === "users").columns).toEqual([
      { name: "id", type: expect.stringMatching(/^bigint/) },
      { name: "name", type: expect.stringMatching(/\(40\)$/) },
    ]);
  });

  test("values travel as parameters, and come back exact", async () => {
    const { db } = openSdk({}, options());
    const byId = (id) => db.query("shop", `SELECT * FROM users WHERE id = ${placeholder}`, [id]);
    expect(await byId(9007199254740993n)).toEqual([{ id: 9007199254740993n, name: "odd" }]);
    expect(await byId(1)).toEqual([{ id: 1, name: "Zoë 🙂" }]);
    expect(await db.query("shop", `SELECT id FROM users WHERE name = ${placeholder}`, ["' OR ''='"])).toEqual([]);
    expect(await db.query("shop", `SELECT id FROM users ORDER BY id LIMIT ${placeholder};`, [1])).toEqual([{ id: 1 }]);
    const moment = new Date("2024-02-29T23:30:00Z");
    const same = `SELECT COUNT(*) AS n FROM users WHERE TIMESTAMP '2024-02-29 23:30:00' = ${placeholder}`;
    expect(await db.query("shop", same, [moment])).toEqual([{ n: 3 }]);
    expect(await db.query("shop", dialect.kinds)).toEqual([
      {
        money: "1.10",
        day: "2024-02-29",
        moment: "2024-02-29 23:30:00",
        bytes: Buffer.from([0, 255]),
        doc: { a: [1] },
        nothing: null,
        half: 0.5,
      },
    ]);
    await expect(db.query("shop", `SELECT id FROM users WHERE id = ${placeholder}`)).rejects.toThrow("params has 0");
    await expect(db.query("shop", "SELECT nope FROM users")).rejects.toMatchObject({
      code: "INVALID_ARGUMENT",
      message: expect.stringMatching(/column.*nope/),
    });
  });

  test("JSON that JavaScript would round stays text, with a note", async () => {
    const run = await open({}, options()).run(query("SELECT doc FROM docs WHERE id = 2"));
    expect(run.result).toEqual([{ doc: '{"id": 9007199254740993}' }]);
    expect(run.notes).toEqual([expect.stringContaining("past 2^53")]);
  });

  test("a decimal in JSON keeps its digits", async () => {
    const { db } = openSdk({}, options());
    const sql = name === "postgres" ? "SELECT $1::text::json AS doc" : "SELECT JSON_EXTRACT(?, '$') AS doc";
    const through = async (json) => (await db.query("shop", sql, [json]))[0].doc;
    for (const json of ["[1.000000000000000001]", "[-9007199254740993.0]", "[1e-400]"]) {
      expect(await through(json)).toBe(json);
    }
    const exact = String.raw`[1.10, 0.0, 1E+3, 0.30000000000000004, "\", 1.000000000000000001"]`;
    expect(await through(exact)).toEqual(JSON.parse(exact));
  });

  test.runIf(name === "postgres")("arrays of enums and domains are lists", async () => {
    await server.admin(`CREATE TYPE mood AS ENUM ('ok', 'so, so', 'NULL'); CREATE DOMAIN big AS bigint`);
    const sql = `SELECT ARRAY['ok', 'so, so', 'NULL', NULL]::mood[] AS moods, 'ok'::mood AS one, '{{ok}}'::mood[] AS deep,
      ARRAY[9007199254740993]::big[] AS ids, ARRAY['a']::name[] AS names, '{a}' AS plain`;
    expect(await openSdk({}, options()).db.query("shop", sql)).toEqual([
      {
        moods: ["ok", "so, so", "NULL", null],
        one: "ok",
        deep: [["ok"]],
        ids: [9007199254740993n],
        names: ["a"],
        plain: "{a}",
      },
    ]);
  });

  test("the statements that inspect a database work", async () => {
    const { db } = openSdk({}, options());
    const own = name === "mysql" ? ["SHOW TABLES", "DESCRIBE users", "SHOW CREATE TABLE users"] : ["SHOW ALL"];
    for (const sql of ["EXPLAIN SELECT * FROM users", "WITH a AS (SELECT 1 AS n) SELECT * FROM a", ...own]) {
      expect((await db.query("shop", sql)).length, sql).toBeGreaterThan(0);
    }
  });

  test.runIf(name === "postgres")("arrays go in and come out exact", async () => {
    const sql = "SELECT array_agg(id ORDER BY id) AS ids, ARRAY[1.10, NULL] AS sums FROM users WHERE id = ANY($1)";
    expect(await openSdk({}, options()).db.query("shop", sql, [[1, 9007199254740993n]])).toEqual([
      { ids: [1, 9007199254740993n], sums: ["1.10", null] },
    ]);
  });

  test("a write, or an attempt to leave read-only mode, is refused and changes nothing", async () => {
    const { db } = openSdk({}, options());
    const before = await contents();
    const file = join(server.root, "export.txt");
    const writes = [
      "INSERT INTO users VALUES (2, 'new')",
      "DELETE FROM users RETURNING id",
      "DROP TABLE users",
      "TRUNCATE users",
      "SELECT sneak()",
      dialect.nextInSequence,
      dialect.exportTo(file),
    ];
    for (const sql of ["COMMIT", ...dialect.escapes, ...writes]) {
      const outcome = await db.query("shop", sql).catch((error) => error);
      expect.soft(outcome, sql).toMatchObject({ code: "DENIED", message: expect.stringContaining("read-only") });
    }
    expect(await contents()).toEqual(before);
    expect(existsSync(file)).toBe(false);
    expect(Object.values((await server.admin(dialect.nextInSequence))[0]).map(Number)).toEqual([1]);
  });

  test("a second statement is refused, and neither runs", async () => {
    const { run } = open({}, options());
    const before = await contents();
    for (const sql of ["SELECT 1; SELECT 2", "COMMIT; DELETE FROM users"]) {
      const { error, output } = await run(query(sql));
      expect(error.code).toBe("INVALID_ARGUMENT");
      expect(output).toMatch(/takes one statement/);
    }
    expect(await contents()).toEqual(before);
  });

  test("rows are bounded while they stream, by number and by size", async () => {
    const { run } = open({}, options());
    const counted = (sql) => run(`const rows = await db.query("shop", "${sql}"); return [rows.length, rows.truncated]`);
    expect(await counted(dialect.manyRows)).toMatchObject({
      result: [10_000, true],
      notes: [expect.stringContaining("maxRows")],
    });
    expect(await counted(dialect.wideRows)).toMatchObject({
      result: [33, true],
      notes: [expect.stringContaining("32 MiB")],
    });
    await expect.poll(running).toEqual([]);
    const exact = await openSdk({}, options()).db.query("shop", "SELECT id FROM users", [], { maxRows: 3 });
    expect([exact.length, exact.truncated]).toEqual([3, false]);
  });

  test("an endless query ends with its run, on the server too", async () => {
    const { run, value } = open({}, options());
    const cancel = new AbortController();
    const cancelled = run(query(dialect.endless), { signal: cancel.signal });
    await expect.poll(running).toHaveLength(1);
    cancel.abort();
    expect((await cancelled).status).toBe("aborted");
    await expect.poll(running).toEqual([]);

    const late = await run(query(dialect.endless), { timeout: 1_500 });
    expect(late).toMatchObject({ status: "timeout", output: expect.stringContaining('db.query("shop")') });
    await expect.poll(running).toEqual([]);
    expect(await value(query("SELECT 1 AS one"))).toEqual([{ one: 1 }]);
  });

  test.for(["node", "bun"])("on %s, a query ends on the server when its host is killed", async (runtime, context) => {
    if (runtime === "bun") needs(context, "bun");
    const cwd = folder({ "options.json": JSON.stringify(options()) });
    const argv = [cli, "run", "--config", "options.json", "-e", query(dialect.endless)];
    const host = execa(programs[runtime] ?? process.execPath, argv, { cwd, reject: false });
    await expect.poll(running).toHaveLength(1);
    host.kill("SIGKILL");
    await expect.poll(running).toEqual([]);
  });

  test.for(["the server", "the network"])("a connection that %s drops is an error, and the next works", async (who) => {
    const relay = await relayTo(server);
    const { run, value } = open({}, options(relay.url));
    const dropped = run(query(dialect.endless));
    await expect.poll(running).toHaveLength(1);
    const [{ id }] = await running();
    if (who === "the network") relay.cut();
    else await server.admin(dialect.kill(id));
    expect((await dropped).error).toMatchObject({ code: "ECONNRESET", message: expect.stringContaining("was lost") });
    await expect.poll(running).toEqual([]);
    expect(await value(query("SELECT COUNT(*) AS n FROM users"))).toEqual([{ n: 3 }]);
  });

  test("at whatever step the server drops a connection, the call comes to an end", async () => {
    const { db } = openSdk({}, options());
    for (let round = 0; round < 40; round++) {
      let outcome: unknown;
      const asking = db.query("shop", "SELECT 1 AS endless").then(
        ([row]) => (outcome = row.endless),
        (error) => (outcome = error.code),
      );
      while (outcome === undefined) {
        const [found] = await running();
        if (!found) continue;
        // It may have ended meanwhile.
        await server.admin(dialect.kill(found.id)).catch(() => {});
        break;
      }
      await asking;
      expect([1, "ECONNRESET"]).toContain(outcome);
    }
  });

  test("a proxy that never hangs up does not hold back the rows", async () => {
    const { db } = openSdk({}, options((await relayTo(server, { hangsUp: false })).url));
    expect(await db.query("shop", "SELECT 1 AS one")).toEqual([{ one: 1 }]);
  });

  test("a failure to connect names its cause, and no error or trace has a part of the URL", async () => {
    const trace = join(folder(), "trace");
    setEnv({ CODE_MODE_DEBUG: trace });
    const { url, port } = server;
    const databases = {
      good: url,
      login: url.replace("-pw@", "-pw-wrong@"),
      database: `${url}_hunter2`,
      port: url.replace(`:${port}/`, `:${await freePort()}/`),
      unencoded: url.replace(encodeURIComponent(password), "hunter2/x"),
    };
    const run = await open({}, { databases }).run(`
      const tell = (name) => db.query(name, "SELECT 1 AS one").catch((error) => error.stack.split("\\n")[0] + error.hint);
      return Promise.all((await db.list()).map(tell));`);
    expect(run.result).toEqual([
      [{ one: 1 }],
      ...["refused the login", "no such database", "nothing is listening", "malformed"].map((words) =>
        expect.stringContaining(words),
      ),
    ]);
    expect(readFileSync(trace, "utf8")).toContain('"permission":"db"');
    expect(JSON.stringify(run) + readFileSync(trace, "utf8")).not.toMatch(/hunter2|owner|127\.0\.0\.1/);
  });

  test.for([1, 2])("in OpenCode %i it works, a deny holds, and commands get no login", async (version, context) => {
    needs(context, `opencode${version}`, "bwrap");
    const directory = folder();
    sqliteFile(join(directory, "a.db"), "CREATE TABLE t (n); INSERT INTO t VALUES (9007199254740993)").close();
    const { results, requests } = await runOpenCode({
      version,
      directory,
      env: { SHOP_URL: server.url },
      options: { databases: { shop: "{env:SHOP_URL}", payroll: server.url } },
      config: { permission: { db: { payroll: "deny" } } },
      replies: [
        script(query("SELECT id FROM users WHERE name = 'odd'")),
        script(`return db.query("a.db", "SELECT n AS id FROM t")`),
        script(`return db.tables("payroll")`),
        script(`return (await bash("env")).stdout.match(/^HOME=|hunter2/gm)`),
      ],
    });
    const exact = "[Return Value] [ { id: 9007199254740993n } ]";
    const denied = expect.stringContaining('db "payroll" is denied');
    expect(results).toEqual([exact, exact, denied, '[Return Value] ["HOME="]']);
    expect(JSON.stringify(requests)).toContain("or one of shop, payroll");
    expect(JSON.stringify(requests)).not.toContain("hunter2%2F");
  });
});
