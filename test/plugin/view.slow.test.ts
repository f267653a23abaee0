import { expect, onTestFinished, test } from "vitest";
import { uniqueSleep } from "../support/fixtures.js";
import { needs } from "../support/machine.js";
import { script } from "../support/model.js";
import { put, repository, text } from "../support/project.js";
import { openTerminal } from "../support/terminal.js";

/** The view's own rows, from its heading down. The transcript also has the script, as the call's argument. */
function viewOf(screen) {
  const rows = screen.split("\n");
  const top = rows.findIndex((row) => /┃ {2}[●✓✗↶±] .*(open|close)\s*$/.test(row));
  if (top < 0) return "";
  const length = rows.slice(top).findIndex((row) => !row.includes("┃"));
  return rows
    .slice(top, length < 0 ? undefined : top + length)
    .map((row) => row.slice(row.indexOf("┃") + 1).trim())
    .join("\n");
}

const sizes = { large: [120, 40], small: [80, 24] };

/** Waits for `wanted` in the view, at 80 by 24 and then at 120 by 40. Gives both screens. */
async function atBothSizes(terminal, wanted) {
  const screens = {};
  for (const name of ["small", "large"]) {
    const [columns, rows] = sizes[name];
    await terminal.resize(columns, rows);
    // Until it is drawn again, the heading ends where it did at the other size.
    const isRedrawn = (screen) => new RegExp(`^.{${columns - 15},}(open|close) *$`, "m").test(screen);
    const pattern = wanted[name] ?? wanted;
    screens[name] = await terminal.waitFor((screen) => isRedrawn(screen) && pattern.test(viewOf(screen)));
  }
  return screens;
}

/** The colour that is in force where `text` is last drawn. */
function colourOf(coloured, text) {
  const before = coloured.slice(0, coloured.lastIndexOf(text));
  return [...before.matchAll(/\[38;2;(\d+);(\d+);(\d+)m/g)].at(-1).slice(1).map(Number);
}

/** The colour of the words in a heading, which the bar beside it has to share. */
async function toneOf(terminal, words) {
  const screen = await terminal.screen("-e");
  const tone = colourOf(screen, words);
  expect(colourOf(screen.slice(0, screen.lastIndexOf(words)), "┃")).toEqual(tone);
  return tone;
}

test.for([1, 2])(
  "OpenCode %i's terminal shows a script, its live output, its diffs and a failure",
  { timeout: 400_000 },
  async (version, context) => {
    needs(context, `opencode${version}`, "tmux");
    const directory = repository({
      "a.ts": "// above\nconst one = 1;\n",
      "día b.txt": "one\r\n",
      ".gitignore": "go*\n",
    });
    const terminal = await openTerminal({ version, directory, config: { permission: { bash: { "touch *": "ask" } } } });
    onTestFinished(() => terminal.close());
    const shows = async (pattern) => viewOf(await terminal.waitFor((screen) => pattern.test(viewOf(screen))));
    const after = (file) => `until [ -e ${file} ]; do sleep 0.1; done`;

    const renaming = [
      `for (const file of ["a.ts", "día b.txt"]) await edit(file, "one", "two");`,
      `await bash("seq -f 'step %g' 1 9; ${after("go1")}; echo stage $((1+1)) >&2; ${after("go2")}");`,
    ];
    await terminal.say("rename it", script(renaming.join("\n"), { description: "Rename one" }));
    const running = await shows(/^step 9$/m);
    expect(running).toMatch(/^● Rename one running.*\n1 for \(const file.*\n2 await bash.*\n\$ seq -f/);
    expect(running).not.toMatch(/^step 1$/m);
    const isHighlighted = (screen) => String(colourOf(screen, "await")) !== String(colourOf(screen, "día b.txt"));
    await terminal.waitFor(isHighlighted, "-e");
    put(directory, { go1: "" });
    await shows(/^step 9\nstage 2$/m);
    put(directory, { go2: "" });

    const done = await shows(/^✓ Rename one done · 2 files changed[\s\S]*\+ const two[\s\S]*\+ two/);
    expect(done).toContain("M a.ts +1 -1\n2 - const one = 1;\n2 + const two = 1;\nM día b.txt +1 -1\n1 - one\n1 + two");
    expect(done).toMatch(/^\$ seq -f.* exit 0 /m);
    const [red, green] = await toneOf(terminal, "done · 2 files");
    expect(green).toBeGreaterThan(red);

    await terminal.press("C-x", "v");
    await shows(/1 for \(const file[\s\S]*\/\/ above[\s\S]*\nstep 1\b[\s\S]*Result of run/);
    await terminal.press("PageDown");
    await shows(/\[Changes\] M a\.ts.*$/);
    await terminal.press("C-x", "z");
    await terminal.waitFor((screen) => !screen.includes("2 files changed"));
    await terminal.press("C-x", "z");
    expect(await shows(/\+ const two/)).not.toContain("// above");

    // Its diff is longer than a call keeps.
    const failing = `await write("long.txt", Array.from({ length: 4000 }, (_, n) => "row " + n + "\\n").join(""));
await bash("exit 3"); throw new Error(["no", "luck"].join(" "));`;
    await terminal.say("break it", script(failing));
    const failed = await shows(/^✗ Script failed · 1 file changed[\s\S]*\+ row 2/);
    expect(failed).toMatch(/no luck\nline 2: await bash.*\nA long\.txt \+4000/);
    expect(failed).toMatch(/^\$ exit 3 exit 3 /m);
    const [failedRed, failedGreen] = await toneOf(terminal, "failed · 1 file");
    expect(failedRed).toBeGreaterThan(failedGreen);

    await terminal.press("C-x", "v");
    expect(await shows(/\+ row 10$/m)).toContain("the diff is cut short");
    await terminal.press("PageDown");
    await shows(/\+ row 35$/m);
    await terminal.press("C-x", "k");
    await shows(/^✓ Rename one.* 1\/2 /);
    await terminal.press("C-x", "j");
    await shows(/^✗ Script failed.* 2\/2 /);
    await terminal.press("-l", "/script");
    await terminal.waitFor("Open or close the script view");
    await terminal.press("Enter");
    await shows(/^✗ Script failed.* open$/m);

    await terminal.say("ask me", script(`await write("c.txt", "kept"); await bash("touch d.txt");`));
    await shows(/^● Script waiting for your answer/);
    await terminal.waitFor("Permission required");
    await terminal.press("Escape");
    await shows(/^✗ Script refused · 1 file changed[\s\S]*A c\.txt \+1\n1 \+ kept/);

    await terminal.say("thanks", "You are welcome.");
    await terminal.waitFor("You are welcome.");
    await shows(/^✗ Script refused.*$/);
    await terminal.click("Script refused", /Script refused.* close/);
    await shows(/^✗ Script refused.* close\n1 await write/);
    await terminal.press("C-x", "v");

    await terminal.resize(60, 24);
    await terminal.say("once more", script(`await edit("a.ts", "two", "three")`, { description: "Long ".repeat(40) }));
    await shows(/^✓ Long.* done · 1 file changed.*\nM a\.ts \+1 -1$/);
  },
);

async function cancelRun(terminal) {
  const sleep = uniqueSleep();
  await terminal.say("start", script(`await write("kept.txt", "kept"); await bash("${sleep.command}")`));
  await terminal.waitFor((screen) => viewOf(screen).includes(`$ ${sleep.command}`));
  const offered = terminal.requests.at(-1).tools.map((tool) => tool.function.name);
  expect(offered.filter((name) => ["code_mode", "read", "bash", "shell"].includes(name))).toEqual(["code_mode"]);

  await terminal.press("Escape");
  await terminal.waitFor("again to interrupt");
  await terminal.press("Escape");
  await terminal.waitFor((screen) =>
    /^✗ Script cancelled · 1 file changed.*A kept\.txt \+1\n1 \+ kept/s.test(viewOf(screen)),
  );
  await terminal.finish("what now");
  expect(JSON.stringify(terminal.requests.at(-1).messages)).toContain("[Changes] A kept.txt +1");
}

async function editAndLook(terminal) {
  const editing = `await write("a.txt", "A1\\nA2\\nA3\\n"); await edit("b.txt", "one", "two")`;
  await terminal.finish("edit", script(editing, { description: "Edit" }), script(`await bash("git status")`));
  await atBothSizes(terminal, {
    small: /^✓ Script done · 2 files changed.*\nM a\.txt \+3 -3\nM b\.txt \+1 -1\n\$ git status exit 0/,
    // The compact diff has both sides of the replacement.
    large: /^✓ Script done · 2 files changed.*\nM a\.txt.*\n1 - a1\n2 - a2\n1 \+ A1\n2 \+ A2\nM b\.txt/,
  });
}

async function failTests(terminal) {
  await terminal.finish("test", script(`return (await bash("sh tests.sh")).exitCode`));
  await atBothSizes(terminal, /^✗ Script done, 1 command failed.*\n\$ sh tests\.sh exit 1.*\nFAIL adds up$/);
  await terminal.press("C-x", "v");
  await atBothSizes(terminal, /\$ sh tests\.sh exit 1.*\nFAIL adds up\n1 of 2 passed\n/);
  await terminal.press("C-x", "v");
}

async function tryForks(terminal) {
  const forking = `const tries = [];
for (const word of ["six", "three", "ten"])
  tries.push(await fork(async () => { await edit("b.txt", "two", word); return (await bash("grep three b.txt")).exitCode }));
await tries.find(({ value }) => value === 0).apply();`;
  await terminal.finish("try", script(forking, { description: "Try" }));
  await atBothSizes(
    terminal,
    /^✓ Try done · 1 file[\s\S]*fork 1 not applied .* exit 1.*\nfork 2 applied .* exit 0.*\nfork 3 not applied .* exit 1/,
  );
}

async function showChanges(terminal) {
  await terminal.command("/script-changes", "Show all that scripts changed");
  await atBothSizes(terminal, {
    small: /^± This conversation's scripts 3 files changed[\s\S]*A kept\.txt/,
    large: /^± This conversation's scripts 3 files changed[\s\S]*M b\.txt \+1 -1\n1 - one\n1 \+ three/,
  });
  await terminal.press("C-x", "d");
}

async function askAboutEdits(terminal) {
  const edits = [script(`await write("asked.txt", "1\\n")`), script(`await write("a.txt", "again\\n")`)];
  await terminal.say("ask", ...edits, script(`await write("a.txt", "and again\\n")`), "All three ran.");
  await terminal.waitFor("Permission required");
  await atBothSizes(terminal, /^● Script waiting for your answer.*$/);
  await terminal.press("Enter");
  await terminal.waitForAnswer("All three ran.");
}

async function undoRuns(terminal, directory) {
  const question = /Undo "Try"\?[\s\S]*M b\.txt[\s\S]*y undo it/;
  const close = async (key) => {
    await terminal.press(key);
    await terminal.waitFor((screen) => !screen.includes("enter or esc"));
  };
  await terminal.command("/undo", "Undo previous message");
  await atBothSizes(terminal, /^↶ Script undone /);
  expect(text(directory, "a.txt")).toBe("A1\nA2\nA3\n");
  // OpenCode has put the message back in the prompt.
  await terminal.waitFor(/┃ +ask *\n[^\n]*\n[^\n]*Build/);
  await terminal.press("C-u");

  await terminal.command("/script-undo", "Take back a script's changes");
  await terminal.waitFor(question);
  await close("Enter");
  await terminal.resize(...sizes.small);
  await terminal.press("C-x", "p");
  await terminal.waitFor(question);
  await close("Escape");
  expect(text(directory, "b.txt")).toBe("three\n");
  await terminal.press("C-x", "p");
  await terminal.waitFor(question);
  await terminal.press("y");
  await terminal.waitFor(/restored b\.txt[\s\S]*1 file restored[\s\S]*enter or esc close/);
  await close("Enter");
  expect(text(directory, "b.txt")).toBe("two\n");
  await terminal.press("C-x", "k", "C-x", "k", "C-x", "k");
  await atBothSizes(terminal, /^↶ Try undone .*\n↶ undone: Try · b\.txt/);

  put(directory, { "b.txt": "mine\n" });
  await terminal.press("C-x", "p");
  await terminal.waitFor(/Undo "Edit"\?[\s\S]*M a\.txt[\s\S]*M b\.txt/);
  await terminal.press("y");
  await terminal.waitFor(/restored a\.txt[\s\S]*skipped b\.txt[\s\S]*enter or esc close/);
  await close("Escape");
  const sent = terminal.requests.length;
  await terminal.finish("go on");
  expect(JSON.stringify(terminal.requests[sent].messages)).toMatch(
    /The user asked to undo.*restored b\.txt.*The user asked to undo.*skipped b\.txt/,
  );
}

test.for([1, 2])(
  "after install --exclusive, OpenCode %i's terminal shows whole turns at both sizes, and undoes runs",
  { timeout: 400_000 },
  async (version, context) => {
    needs(context, `opencode${version}`, "tmux");
    const directory = repository({
      "a.txt": "a1\na2\na3\n",
      "b.txt": "one\n",
      "tests.sh": "echo 'FAIL adds up'; echo '1 of 2 passed'; exit 1\n",
    });
    const config = { permission: { edit: { "*asked.txt": "ask" } } };
    const terminal = await openTerminal({ version, directory, config, flags: ["--exclusive"], columns: 120, rows: 40 });
    onTestFinished(() => terminal.close());
    await cancelRun(terminal);
    await editAndLook(terminal);
    await failTests(terminal);
    await tryForks(terminal);
    await showChanges(terminal);
    await askAboutEdits(terminal);
    await undoRuns(terminal, directory);
  },
);
