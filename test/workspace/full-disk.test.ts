import { expect, test } from "vitest";
import { runCli } from "../support/fixtures.js";
import { needs } from "../support/machine.js";
import { folder } from "../support/project.js";

function runOnSmallDisk(code) {
  const root = folder();
  const within = ["bwrap", "--dev-bind", "/", "/", "--unshare-user", "--size", "1000000", "--tmpfs", root];
  return JSON.parse(runCli(["run", "--json", "--dir", root, "-e", code], { within }).stdout);
}

test("on a full disk a write fails and the file stays as it was", (context) => {
  needs(context, "bwrap");
  const { result, changes } = runOnSmallDisk(`
    await bash("echo old | tee plain > linked; ln linked twin");
    const codes = [];
    for (const [name, append] of [["plain", false], ["linked", false], ["plain", true], ["new", false]]) codes.push(await write(name, "x".repeat(2e6), { append }).catch((e) => e.code));
    // So that no command is running when the other name's times change.
    await new Promise((go) => setTimeout(go, 100));
    return [codes, (await bash("grep -r '' . | sort")).stdout]`);
  expect(result).toEqual([Array(4).fill("ENOSPC"), "./linked:old\n./plain:old\n./twin:old\n"]);
  expect(changes.map(({ path, by, added }) => [path, by, added])).toEqual([
    ["linked", "command", 1],
    ["plain", "command", 1],
    ["twin", "command", 1],
  ]);
});

test("a copy or a move that fills the disk half-way changes nothing", (context) => {
  needs(context, "bwrap");
  const { result, changes } = runOnSmallDisk(`
    for (const name of "abcd") await write(tmp + "/big/" + name, "x".repeat(4e5));
    const codes = [await fs.copy(tmp + "/big", "d/big").catch((e) => e.code), await fs.move(tmp + "/big", "d/big").catch((e) => e.code)];
    return [codes, await fs.list(), (await fs.list(tmp + "/big")).length]`);
  expect([result, changes]).toEqual([[["ENOSPC", "ENOSPC"], [], 4], []]);
});
