import { existsSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { withEnoughTime } from "../support/deadline.mjs";
import { open, openSdk, processes, uniqueSleep } from "../support/fixtures.js";
import { needs } from "../support/machine.js";
import { repository, tree } from "../support/project.js";

describe.for(["required", "off"])("with the sandbox %s", (mode) => {
  const start = (context, files) => {
    if (mode === "required") needs(context, "bwrap");
    return open(files, { sandbox: { mode } });
  };

  test("TMPDIR is the scratch folder, by a path that is short enough for a socket", async (context) => {
    needs(context, "python3");
    const { value } = start(context);
    const manager = "import multiprocessing; print(multiprocessing.Manager().list([7])[0])";
    expect(await value(`(await $\`python3 -c \${"${manager}"}\`).stdout`)).toBe("7\n");
    const script = `
      const made = (await bash("file=$(mktemp); echo here > $file; printf %s $file")).stdout;
      return [made.length < 60, await read(made), await read(tmp + "/" + made.split("/").at(-1))]`;
    expect(await value(script)).toEqual([true, "here\n", "here\n"]);
  });

  test("a command gives its output, and a failure is a note unless it is checked", async (context) => {
    const { run, value } = start(context, { "sub/a": "" });
    expect(await value('bash("ls; cat; echo $A >&2", { cwd: "sub", env: { A: "1" }, input: "in" })')).toMatchObject({
      ok: true,
      stdout: "a\nin",
      stderr: "1\n",
      exitCode: 0,
      timedOut: false,
      truncated: false,
    });
    const failed = await run('await bash("echo why >&2; exit 3"); return 1');
    expect(failed).toMatchObject({ status: "ok", commands: [{ command: "echo why >&2; exit 3", exitCode: 3 }] });
    expect(failed.notes.join()).toContain("code 3: why");
    expect((await run('await sh("exit 3", { check: true })')).error.code).toBe("COMMAND_FAILED");
    expect(await value('(await exec("kill -9 $$")).exitCode')).toBe(137);
    expect(await value('(await $({ cwd: "sub" })`ls`).stdout')).toBe("a\n");
    expect((await run('bash("ls", { cwd: "sbu" })')).error.message).toContain("cwd sbu does not exist");
  });

  test("a background server lives until the run ends, and no longer", async (context) => {
    const { run } = start(context, {
      "server.js":
        'require("net").createServer((s) => s.end("pong")).listen(0, "127.0.0.1", function () { require("fs").writeFileSync(process.env.TMPDIR + "/port", `${this.address().port}`) }); setTimeout(process.exit, 40000)',
    });
    const sleep = uniqueSleep();
    const { result, notes } = await run(`
      const first = await bash("node server.js & setsid ${sleep.command} & echo ok");
      const second = await bash("until [ -s $TMPDIR/port ]; do sleep 0.05; done; cat < /dev/tcp/127.0.0.1/$(cat $TMPDIR/port)");
      return [first.stdout, second.stdout]`);
    expect(result).toEqual(["ok\n", "pong"]);
    expect(notes.join()).toContain("2 background processes");
    expect(sleep.running()).toBe(0);
  });

  test("a command is cut short in time for the script to use its output", { tags: ["slow"] }, async (context) => {
    const { run, root } = start(context);
    const sleep = uniqueSleep();
    const { result } = await withEnoughTime(
      1000,
      (timeout) => run(`bash("echo so far; ${sleep.command}; touch x")`, { timeout }),
      ({ result }) => result?.stdout,
    );
    expect(result).toMatchObject({ stdout: "so far\n", exitCode: 124, timedOut: true });
    // Neither the sleep nor its shell is left to go on.
    expect(processes().filter(({ command }) => command.includes(sleep.command))).toEqual([]);
    expect(existsSync(join(root, "x"))).toBe(false);
  });

  test("nothing waits on input, an editor or a pager", async (context) => {
    const { value } = start(context, repository({ "a.txt": "word" }));
    const results = await value(
      'const all = []; for (const c of ["cat", "rg word", "git commit --allow-empty", "git log"]) all.push(await bash(c, { timeout: 10000 })); return all',
    );
    expect(results.map(({ exitCode }) => exitCode)).toEqual([0, 0, 1, 0]);
    expect(results[1].stdout).toBe("a.txt:word\n");
  });

  test("the standard streams can be opened by name", async (context) => {
    const code = 'bash("cat /dev/stdin | tee /dev/stderr > /dev/stdout; exit 2", { input: "text" })';
    expect(await start(context).value(code)).toMatchObject({ stdout: "text", stderr: "text", exitCode: 2 });
  });

  test("endless output stays bounded", { tags: ["slow"] }, async (context) => {
    const { value } = start(context);
    const { stdout, truncated, timedOut } = await withEnoughTime(
      500,
      (timeout) => value(`bash("yes", { timeout: ${timeout}, maxBuffer: 1000 })`),
      ({ stdout }) => stdout,
    );
    expect({ truncated, timedOut }).toEqual({ truncated: true, timedOut: true });
    expect(stdout.length).toBeLessThan(1100);
  });
});

test("a command has as long as the run has, beyond the default minute", {
  tags: ["slow"],
  timeout: 120_000,
}, async () => {
  expect(await open().value('(await bash("sleep 61; echo done")).stdout', { timeout: 300_000 })).toBe("done\n");
});

test("/tmp is the session's scratch folder, for commands and the SDK alike", async (context) => {
  needs(context, "bwrap");
  const { run, value } = open();
  const name = `/tmp/scratch-${process.pid}`;
  expect(
    await run(`await bash("echo 1 > ${name}"); await write("${name}-b", "2"); return read("${name}")`),
  ).toMatchObject({ result: "1\n", changes: [] });
  expect(
    await value(
      `[await read("${name}"), (await bash("cat ${name}-b")).stdout, os.tmpdir() === tmp, require("os").tmpdir() === tmp]`,
    ),
  ).toEqual(["1\n", "2", true, true]);
  expect(existsSync(name)).toBe(false);
  expect(await value(`exists("${name}")`, { sessionID: "other" })).toBe(false);
});

describe("a value in a tagged template", () => {
  test("is one word wherever it stands", async () => {
    const { $, directory } = openSdk();
    const nasty = fc
      .array(
        fc.constantFrom(
          " ",
          "'",
          '"',
          "$(touch made)",
          "`touch made`",
          "\\",
          "\n",
          "*",
          ";",
          "$HOME",
          "a",
          "=",
          "#",
          "!",
          "é",
          "-n",
          "~",
        ),
      )
      .map((parts) => parts.join(""));
    for (const word of fc.sample(nasty, { seed: 7, numRuns: 40 })) {
      const { stdout } =
        await $`printf '%s|' ${word} "<${word}>" '<${word}>' x${word} "$(printf %s. ${word})" ${[word, 2]}`;
      expect(stdout).toBe(`${word}|<${word}>|<${word}>|x${word}|${word}.|${word}|2|`);
    }
    expect(tree(directory)).toEqual({});
  });

  test("is refused where no quoting can hold it, and when it is no text", async () => {
    const { $ } = openSdk();
    await expect($`cat <<END
${"a"}
END`).rejects.toThrow("here-document");
    await expect($`echo $((${1} + 1))`).rejects.toThrow("arithmetic");
    await expect($`echo # ${"a"}`).rejects.toThrow("comment");
    await expect($`echo ${undefined}`).rejects.toThrow("undefined");
  });
});

test("code is another name for exitCode, and a result stays plain data", async () => {
  const { value } = open();
  const code = `const r = await bash("exit 3"); state.kept = r;
    const seen = [r.code, Object.keys(r).includes("code"), await bash("exit 3", { check: true }).catch((e) => e.code)];
    r.code = "mine";
    return [...seen, { ...r }.code, r.exitCode]`;
  expect(await value(code)).toEqual([3, false, "COMMAND_FAILED", "mine", 3]);
  expect(await value('state.plain = await bash("exit 4"); return state.plain')).toMatchObject({ exitCode: 4 });
  expect(await value("state.plain.exitCode")).toBe(4);
  expect((await openSdk().bash("exit 5")).code).toBe(5);
});

describe("output that is not UTF-8", () => {
  const files = { old: Buffer.from("café", "latin1"), wide: Buffer.from("\ufeffcafé", "utf16le"), new: "café \ufffd" };

  test("gets a note that names encoding, which then reads it", async () => {
    const { run } = open(files);
    expect((await run('bash("cat old")')).notes).toEqual([expect.stringMatching(/`cat old`.*not UTF-8.*encoding/)]);
    expect((await run('bash("cat new")')).notes).toEqual([]);
    expect(await run('bash("cat old; cat old >&2", { encoding: "latin1" })')).toMatchObject({
      result: { stdout: "café", stderr: "café" },
      notes: [],
    });
    expect((await run('$({ encoding: "utf-16le" })`cat wide`')).result.stdout).toBe("café");
  });

  test("in an unknown encoding is refused before the command runs", async () => {
    const { bash, directory } = openSdk();
    await expect(bash("touch made", { encoding: "latin-one" })).rejects.toThrow('unknown encoding "latin-one"');
    expect(tree(directory)).toEqual({});
  });
});

test("a command's own timeout outlasts the default time, but not the run's own or maxTimeout", {
  tags: ["slow"],
}, async () => {
  const script = (seconds) => `(await bash("sleep ${seconds}; echo done", { timeout: 600_000 })).stdout`;
  const { value, run } = open({}, { timeout: 2_000 });
  const outcomes = await Promise.all([
    value(script(3)),
    run(script(100), { timeout: 2_000 }),
    open({}, { timeout: 2_000, maxTimeout: 3_000 }).run(script(100)),
    run(`await ${script(0)}; await new Promise(() => setInterval(() => {}, 100))`),
  ]);
  expect(outcomes[0]).toBe("done\n");
  for (const { output } of outcomes.slice(1)) expect(output).toMatch(/no more time|stopped after [23]000 ms/);
});
