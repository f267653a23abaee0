import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { familyIn, listFamily } from "../../src/sandbox/process-list.js";
import { needs } from "../support/machine.js";

test("the system's listing has a process, its child, and the memory that the child itself reports", async (context) => {
  if (process.platform !== "win32") needs(context, "/bin/ps");
  const script = "kept = Buffer.alloc(50e6, 1); console.log(process.memoryUsage.rss()); setTimeout(() => {}, 60_000);";
  const child = spawn(process.execPath, ["-e", script]);
  onTestFinished(() => child.kill());
  const reported = Number(await once(child.stdout, "data"));
  const [first, ...rest] = await listFamily(process.pid);
  const { parent, residentBytes } = rest.find(({ pid }) => pid === child.pid);
  expect([first.pid, parent]).toEqual([process.pid, process.pid]);
  expect(residentBytes / reported).toBeGreaterThan(0.8);
  expect(residentBytes / reported).toBeLessThan(1.25);
});

test("on Windows, an orphan whose parent's id has been used again is not of the family", () => {
  const [grandchild, orphan, root, child] = ["12 20 1 700", "16 8 1 100", "8 12 2 500", "20 8 1 600"];
  const listing = ["0 0 8 ", grandchild, orphan, root, child, ""].join("\r\n");
  expect(familyIn(listing, 8).map(({ pid }) => pid)).toEqual([8, 20, 12]);
  expect(familyIn(listing, 24)).toEqual([]);
});
