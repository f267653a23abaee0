import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { open, openSdk, setEnv } from "../support/fixtures.js";
import { needs } from "../support/machine.js";
import { folder } from "../support/project.js";
import { sqliteFile } from "./sqlite.js";

function outsideFile() {
  const path = join(folder(), "app.db");
  sqliteFile(path, "CREATE TABLE t (n); INSERT INTO t VALUES (1)").close();
  return path;
}

test("a configured database needs the permission db for its name, and no other", async () => {
  const url = `sqlite://${outsideFile()}`;
  const asked = [];
  const { db } = openSdk(
    {},
    {
      databases: { app: url, payroll: url, reports: url },
      permission: { read: "deny", db: { payroll: "deny", reports: "ask" } },
      ask: async (request) => asked.push(request) > 0,
    },
  );
  expect(await db.list()).toEqual(["app", "reports"]);
  expect(await db.query("app", "SELECT n FROM t")).toEqual([{ n: 1 }]);
  await expect(db.tables("payroll")).rejects.toThrow('db "payroll" is denied by the rule');
  expect(await db.query("reports", "SELECT 2 n")).toEqual([{ n: 2 }]);
  expect(asked).toMatchObject([{ permission: "db", patterns: ["reports"], metadata: { sql: "SELECT 2 n" } }]);
});

test('"always" for one database does not open the next', async () => {
  const url = `sqlite:${outsideFile()}`;
  const asked = [];
  async function ask({ patterns }) {
    asked.push(...patterns);
    return "always";
  }
  const { db } = openSdk({}, { databases: { a: url, b: url }, permission: { db: "ask" }, ask });
  for (const name of ["a", "a", "b"]) await db.tables(name);
  expect(asked).toEqual(["a", "b"]);
});

test("a configured file that has become a link out of the project is not followed unasked", async () => {
  const root = folder();
  symlinkSync(outsideFile(), join(root, "app.db"));
  const { db } = openSdk(root, { databases: { app: "sqlite:app.db" } });
  await expect(db.tables("app")).rejects.toThrow(/external_directory .* is denied/);
});

test("a mistake in the option is named without quoting it", async () => {
  const url = "oracle://me:hunter2@127.0.0.1:1/a";
  for (const databases of [url, [url], { app: { url } }]) {
    const { run, description } = open({}, { databases });
    const { output } = await run("1");
    expect(output).toContain("databases must be an object of names to URLs");
    expect(output + description).not.toContain("hunter2");
  }
  const { db } = openSdk({}, { databases: { odd: url, unset: "", gone: "sqlite:gone.db" } });
  await expect(db.tables("odd")).rejects.toThrow(
    /: its URL does not start with postgres:\/\/, mysql:\/\/ or sqlite:\.$/,
  );
  await expect(db.tables("unset")).rejects.toThrow("its URL is empty");
  await expect(db.tables("gone")).rejects.toThrow("its SQLite file does not exist");
  await expect(db.tables("shop")).rejects.toMatchObject({ hint: "The configured databases are odd, unset, gone." });
});

test("confined commands get no variable that holds a login, and a failed one is told so", async (context) => {
  needs(context, "bwrap");
  const databases = { a: "postgres://me:long%2Fhunter2-word@127.0.0.1:1/a", b: "mysql://me:test@127.0.0.1:1/b" };
  const withheld = {
    T_URL: databases.a,
    T_CONFIG: JSON.stringify({ databases }),
    T_DECODED: "long/hunter2-word",
    T_PASSWORD: "test",
    T_OTHER_URL: "mysql://me:test@127.0.0.1:1/other",
  };
  setEnv({ ...withheld, T_MODE: "test", T_UNRELATED_URL: "mysql://app:own@127.0.0.1:1/b" });
  const { run, value } = open({}, { databases });
  const listed = await run('return (await bash("env")).stdout.match(/^T_\\w+/gm).sort()');
  expect(listed).toMatchObject({ result: ["T_MODE", "T_UNRELATED_URL"], notes: [] });
  expect(await value("JSON.stringify(process.env)")).not.toContain("hunter2");
  const { notes } = await run('await bash("printenv T_URL")');
  expect(notes).toContainEqual(expect.stringContaining(`Commands do not get ${Object.keys(withheld).join(", ")},`));
});

test("the description names the databases, and never their URLs", () => {
  const line = (options) => /^db\..*/m.exec(open({}, options).description)[0];
  const named = line({ databases: { app: "postgres://me:hunter2@127.0.0.1:1/a", logs: "sqlite:logs.db" } });
  expect(named).toBe(`${line({})}, or one of app, logs`);
  expect(named.length - "app, logs".length).toBeLessThanOrEqual(130);
});
