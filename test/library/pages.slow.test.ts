// The examples of docs/LIBRARY.md, run as they stand in a project that has the package.
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { transformSync } from "esbuild";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { packageRoot } from "../support/machine.js";
import { script, startModel, toolResults } from "../support/model.js";
import { folder, text } from "../support/project.js";

const firstBlock = (page, language) =>
  new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, "ms").exec(text(packageRoot, page))[1];

function consumer(files, packages) {
  const root = folder({ "package.json": '{ "type": "module" }', ...files });
  mkdirSync(join(root, "node_modules"));
  symlinkSync(packageRoot, join(root, "node_modules/opencode-code-mode"));
  for (const name of packages) symlinkSync(join(packageRoot, "node_modules", name), join(root, "node_modules", name));
  return root;
}

test("the test in docs/LIBRARY.md passes, and ends within its section's first screen", async () => {
  const cwd = consumer({ "codemod.test.ts": firstBlock("docs/LIBRARY.md", "ts") }, ["vitest"]);
  const vitest = join(packageRoot, "node_modules/vitest/vitest.mjs");
  const { stdout } = await execa(process.execPath, [vitest, "run", "--testTimeout=50000"], {
    cwd,
    env: { NO_COLOR: "1" },
  });
  expect(stdout).toMatch(/Tests +1 passed/);
  const [, example] = /^## In a test$(.*?)^### /ms.exec(text(packageRoot, "docs/LIBRARY.md"));
  expect(example.split("\n").length).toBeLessThan(35);
});

test("with codeMode.tool, the ai package lets a model fail, try again and answer", async () => {
  const model = await startModel([
    script('await edit("a.txt", "absent", "two")'),
    script('await edit("a.txt", "one", inputs[0]); return sessionID', { inputs: ["two"] }),
    "It is done.",
  ]);
  onTestFinished(model.close);
  const files = {
    "a.txt": "one",
    "answer.js": transformSync(firstBlock("docs/LIBRARY.md", "js"), { target: "node20" }).code,
    "main.js": `import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
      import { answer } from "./answer.js";
      console.log(await answer(createOpenAICompatible({ name: "mock", baseURL: "${model.url}" })("x"), "go", "chat-1"));`,
  };
  const cwd = consumer(files, ["ai", "@ai-sdk"]);
  expect((await execa(process.execPath, ["main.js"], { cwd })).stdout).toBe("It is done.");
  expect(model.requests[0].tools[0].function).toMatchObject({
    name: "code_mode",
    description: expect.stringContaining("Run one TypeScript script"),
    parameters: { required: ["code"] },
  });
  const [failure, success] = toolResults(model.requests.at(-1));
  expect(failure).toContain("[Debug Hint]");
  expect(success).toMatch(/\[Return Value\] chat-1.*\[Changes\] M a.txt/s);
  expect(text(cwd, "a.txt")).toBe("two");
});
