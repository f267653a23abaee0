// What runs in a fork is the fork's code: not another fork's server, and not the project's package.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, readlinkSync, realpathSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { setEnv } from "../support/fixtures.js";
import { git, put, repository, text, tree } from "../support/project.js";
import { openWith } from "./kinds.js";

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return String(port);
}

/** Its test uses the server that is there, and otherwise starts one and leaves it running. */
const served = () =>
  repository({
    answer: "project",
    "server.js": `require("net").createServer((socket) => socket.end(require("fs").readFileSync("answer"))).listen(process.argv[2], "127.0.0.1")`,
    "test.sh": `ask() { cat < /dev/tcp/127.0.0.1/$1; } 2>/dev/null
      ask $1 && exit; node server.js $1 >/dev/null 2>&1 &
      for n in $(seq 200); do ask $1 && exit; sleep 0.05; done; exit 1`,
  });
const testAs = `const testAs = async (name, port, { write, bash }) => {
  await write("answer", name);
  return (await bash("bash test.sh " + port)).stdout;
};`;

describe.for(["overlay", "unconfined copy"])("%s", (kind) => {
  test("a server that one body leaves is ended, and two forks that meet on a port get an error", async (context) => {
    const { run } = openWith(context, kind, served());
    const { result, output, notes } = await run(
      `${testAs} const [port, other] = inputs;
      const inTurn = [];
      for (const name of ["A", "B"]) inTurn.push((await fork((trial) => testAs(name, port, trial))).value);
      const [c, d] = [await fork(), await fork()];
      const failure = (error) => error.code + " " + error.hint;
      return [
        inTurn, await testAs("C", port, c), await testAs("D", port, d).catch(failure),
        await d.bash("node server.js " + port).catch(failure), await testAs("D", other, d), await testAs("C", port, c),
      ];`,
      { inputs: [await freePort(), await freePort()] },
    );
    const met = expect.stringMatching(/^EADDRINUSE .*network: false/);
    expect(result, output).toEqual([["A", "B"], "C", met, met, "D", "C"]);
    expect(notes).toContainEqual(expect.stringContaining("Ended with a fork's body: node server.js"));
  });

  test("of two bodies that run one test at once, none gets the other's answer", async (context) => {
    const { value } = openWith(context, kind, served());
    const answers = await value(
      `${testAs} let done = 0, onBoth;
      const both = new Promise((resolve) => (onBoth = resolve));
      const trials = await Promise.all(["A", "B"].map((name) => fork(async (trial) => {
        const answer = await testAs(name, inputs[0], trial).catch((error) => error.code);
        if (++done === 2) onBoth();
        await both;
        return answer === name ? "own" : answer;
      })));
      return trials.map(({ value }) => value).sort();`,
      { inputs: [await freePort()] },
    );
    expect(answers).toEqual(["EADDRINUSE", "own"]);
  });

  test("a fork's tmp starts with the session's files, and a script there can bisect", async (context) => {
    const root = repository({ n: "0" });
    for (const n of ["1", "2", "3"]) {
      put(root, { n });
      git(root, "commit", "-qam", `set ${n}`);
    }
    const seen = await openWith(context, kind, root).value(`
      const outer = tmp + "/deep/t.sh";
      await write(outer, "test $(cat n) -lt 2\\n");
      const bisect = async (script) =>
        (await bash("git bisect start HEAD HEAD~3 >&2; git bisect run sh " + script + " >&2; git log -1 --format=%s bisect/bad; git bisect reset >&2")).stdout;
      const trial = await fork(async () => {
        const blamed = [await bisect(tmp + "/deep/t.sh"), await bisect(outer)];
        await write(tmp + "/deep/t.sh", "own");
        return blamed;
      });
      return [...trial.value, await read(outer)];`);
    expect(seen).toEqual(["set 2\n", "set 2\n", "test $(cat n) -lt 2\n"]);
  });

  test("an editable package, its environment and absolute links are the fork's, and no such rewrite is applied", async (context) => {
    const root = repository({
      ".gitignore": ".venv\n__pycache__\n",
      "src/one.py": "X = 'project'\n",
      "lib/two.py": "X = 'project'\n",
    });
    execFileSync("python3", ["-m", "venv", "--without-pip", ".venv"], { cwd: root });
    const python = join(root, ".venv/bin/python");
    const site = execFileSync(python, ["-c", "import site; print(site.getsitepackages()[0])"], {
      encoding: "utf8",
    }).trim();
    put(site, {
      "one.pth": `${root}/src\n`,
      "__editable__.two.pth": "import __editable___two_finder\n",
      "__editable___two_finder.py": `import sys\nsys.path.append('${root}/lib')\n`,
    });
    const script = `#!${python}\nimport one, two\nprint(one.X, two.X)\n`;
    put(root, {
      ".venv/bin/uninstall": `#!${python}\nimport os, site\nos.remove(site.getsitepackages()[0] + "/one.pth")\n`,
      run: script,
      edited: script,
    });
    for (const name of [".venv/bin/uninstall", "run", "edited"]) chmodSync(join(root, name), 0o755);
    symlinkSync(join(root, "src"), join(root, "absolute"));
    const environment = tree(join(root, ".venv"));
    setEnv({ PATH: `${root}/.venv/bin:${process.env.PATH}`, PYTHONDONTWRITEBYTECODE: "1" });
    const sandbox = { allowRead: [dirname(dirname(realpathSync(python)))] };
    const seen = await openWith(context, kind, root, { sandbox }).value(`
      const trial = await fork(() => bash(
        "sed -i s/project/fork/ absolute/one.py lib/two.py; ./run; (. .venv/bin/activate; python run); touch run; echo '# more' >> edited; ln -s $PWD/lib made; uninstall",
        { check: true },
      ));
      return [trial.value.stdout, await trial.apply()];`);
    expect(seen).toEqual([
      "fork fork\nfork fork\n",
      { files: ["edited", "lib/two.py", "made", "src/one.py"], left: [".venv"] },
    ]);
    expect([text(root, "run"), text(root, "edited")]).toEqual([script, `${script}# more\n`]);
    expect(["absolute", "made"].map((name) => readlinkSync(join(root, name)))).toEqual([`${root}/src`, `${root}/lib`]);
    expect(tree(join(root, ".venv"))).toEqual(environment);
  });
});
