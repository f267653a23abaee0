import assert from "node:assert/strict";
import { assertNone, goTests, linesWith, swap } from "../checks.mjs";

const go = /\.go$/;

export default [
  {
    id: "go-rename-lookup",
    prompt: "Having both lookup and Lookup on FlagSet is asking for trouble. Call the private one findNormalized.",
    touches: go,
    verify(project) {
      assertNone(project, go, /\.lookup\(|\) lookup\(/);
      goTests(project);
    },
  },
  {
    id: "go-failf-code",
    prompt: "failf should take an exit code as its first argument. Pass 2 everywhere for now.",
    touches: go,
    verify(project) {
      assertNone(project, go, /\.failf\("/);
      assert.ok(linesWith(project, go, /\.failf\(2, /) > 4);
      goTests(project);
    },
  },
  {
    id: "go-csv-file",
    prompt: "The CSV helpers are used by several slice types but live in string_slice.go. Give them their own file.",
    touches: go,
    verify(project) {
      assertNone(project, /^string_slice\.go$/, /^func \w+AsCSV/);
      assert.equal(linesWith(project, go, /^func \w+AsCSV/), 2);
      goTests(project);
    },
  },
  {
    id: "go-undocumented",
    prompt: "Any exported functions or methods on FlagSet without a doc comment?",
    setup: (project) => project.append("count.go", "\nfunc (f *FlagSet) HasCounts() bool { return false }\n"),
    shows: ["HasCounts"],
  },
  {
    id: "go-flaky-looking",
    prompt: "A bunch of tests fail. Are they all the same bug?",
    setup: (project) =>
      swap(
        project,
        "string_slice.go",
        "return []string{}, nil\n\t}\n\tstringReader",
        "return []string{val}, nil\n\t}\n\tstringReader",
      ),
    touches: /^string_slice\.go$/,
    shows: ["FAIL"],
  },
  {
    id: "go-yoda",
    prompt: 'Replace len(x) == 0 with x == "" where x is a string, in flag.go only.',
    touches: /^flag\.go$/,
    verify(project) {
      assertNone(project, /^flag\.go$/, /len\((s|name)\) == 0/);
      goTests(project);
    },
  },
  {
    id: "go-changed-my-mind",
    prompt: "Delete all the IP flag types. Actually wait: see how much smaller it gets, then put it all back.",
    shows: ["ipnet"],
  },
].map((task) => ({ ...task, tree: "pflag" }));
