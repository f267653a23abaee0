// Any later host removes the old records of every project.
import { existsSync, lutimesSync, readdirSync, rmSync, truncateSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { encodeFrame } from "../../src/core/frames.js";
import { recordsOf } from "../jobs/records.js";
import { open } from "../support/fixtures.js";
import { runUntilWaiting, scriptWaits } from "../support/interleave.js";
import { needs } from "../support/machine.js";
import { folder, put, repository, text, tree } from "../support/project.js";

function age(records, days) {
  const then = new Date(Date.now() - days * 24 * 60 * 60 * 1000);
  for (const name of ["", ...readdirSync(records, { recursive: true })]) lutimesSync(join(records, name), then, then);
}

async function runOnce(root, code, options) {
  const host = open(root, options);
  await host.value(code);
  await host.dispose();
}

const laterHost = (options) => runOnce(folder(), "1", options);

test.for(["required", "off"])(
  "with the sandbox %s, nothing is left of a project 90 days after it was deleted",
  async (mode, context) => {
    if (mode === "required") needs(context, "bwrap");
    const root = repository({ a: "" });
    put(root, { ".env": "KEY=made-up", big: "" });
    truncateSync(join(root, "big"), 70e6);
    await runOnce(root, 'await fs.remove("big"); await bash("rm .env")', { sandbox: { mode } });
    const records = recordsOf(root);
    rmSync(root, { recursive: true });

    age(records, 29);
    await laterHost({ sandbox: { mode } });
    expect(readdirSync(join(records, "runs"))).toHaveLength(4);
    age(records, 90);
    await laterHost({ sandbox: { mode } });
    expect(existsSync(records) && tree(records)).toBe(false);
  },
);

test("a newer format's records, other files, and a living project's first sight stay", async () => {
  const root = repository();
  await runOnce(root, 'await bash("touch a")');
  const [records, view] = [recordsOf(root), join(dirname(recordsOf(root)), "view")];
  const staying = {
    "0mybhe6pq08caf.json": JSON.stringify({ format: 4 }),
    "0mybhe6pq08cb0.journal": encodeFrame({ header: { format: 4 } }),
    "notes.json": JSON.stringify({ format: 1 }),
  };
  put(join(records, "runs"), staying);
  put(view, { "0123456789abcdef/1.json": '{"format":1}', "fedcba9876543210/1.json": '{"format":2}' });
  age(dirname(records), 90);
  await laterHost();
  expect(readdirSync(join(records, "runs"))).toEqual(Object.keys(staying));
  expect(readdirSync(view)).toEqual(["fedcba9876543210"]);
  for (const name of Object.keys(staying)) rmSync(join(records, "runs", name));
  age(records, 90);
  await laterHost();
  expect(readdirSync(records)).toEqual(["first-sight.json"]);
});

test("a run that is going on keeps its journal, however old", async () => {
  const host = open({ a: "old" });
  const waiting = await runUntilWaiting(host, `await write("a", "new"); ${scriptWaits}`);
  age(recordsOf(host.root), 90);
  await laterHost();
  await waiting.finish();
  await host.value("fs.undo()");
  expect(text(host.root, "a")).toBe("old");
});
