// The tests of undo, rules and forks once more, on a disk that ignores case and with the macOS branches taken.
import { defineConfig } from "vitest/config";
import base from "../../../vitest.config.js";

export default defineConfig({
  test: {
    ...base.test,
    include: [
      "test/support/platforms/simulation.ts",
      "test/platforms/{ignoring-case,spelling}.test.ts",
      "test/workspace/{transactions,undo,undo-commands}.test.ts",
      "test/policy/{gate,guarded-files,one-approval,path-rules}.test.ts",
      "test/forks/{apply,rules}.test.ts",
    ],
    // The slow tests, the property tests among them, take many times longer on FUSE.
    tagsFilter: ["!slow"],
    globalSetup: "test/support/platforms/disk.ts",
    setupFiles: ["test/support/platforms/as-macos.cjs", ...base.test.setupFiles],
  },
});
