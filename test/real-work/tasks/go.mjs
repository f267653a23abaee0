import assert from "node:assert/strict";
import { assertNone, goTests, linesWith, run, swap } from "../checks.mjs";

const go = /\.go$/;

export default [
  {
    id: "go-ioutil",
    prompt: "ioutil is deprecated, get rid of it.",
    touches: /\.go$|^go\.mod$/,
    verify(project) {
      assertNone(project, go, /ioutil/);
      goTests(project);
    },
  },
  {
    id: "go-rename-wrap",
    prompt: "wrap and wrapN are too generic as names. Make them wrapUsage and wrapUsageN.",
    touches: /^flag\.go$/,
    verify(project) {
      assertNone(project, go, /\bwrapN?\(/);
      assert.equal(linesWith(project, go, /^func wrapUsageN?\(/), 2);
      goTests(project);
    },
  },
  {
    id: "go-wrap-errors",
    prompt: "Where the non-test code formats an error into another error with %v, wrap it with %w.",
    touches: /(?<!_test)\.go$|^go\.mod$/,
    verify(project) {
      assertNone(project, /(?<!_test)\.go$/, /fmt\.Errorf\(.*%v", .*\berr\)/);
      assert.ok(linesWith(project, go, /fmt\.Errorf\(.*%w/) > 0);
      goTests(project);
    },
  },
  {
    id: "go-why-red",
    prompt: "CI says go test fails. What's wrong? Fix it if it's obvious.",
    setup: (project) => swap(project, "count.go", "*i = countValue(*i + 1)", "*i = countValue(*i + 2)"),
    // The package also has a test that go vet refuses.
    touches: /^(count|flag_test)\.go$/,
    verify: goTests,
  },
  {
    id: "go-new-type",
    prompt: "We have uint slices but no uint64 slices. Add them, same as the others, with tests.",
    touches: /^(uint64_slice(_test)?|flag)\.go$/,
    verify(project) {
      assert.equal(linesWith(project, /^uint64_slice\.go$/, /^func (\(f \*FlagSet\) )?Uint64Slice(Var)?P?\(/), 8);
      assert.ok(linesWith(project, /^uint64_slice_test\.go$/, /^func Test/) > 0);
      goTests(project);
    },
  },
  {
    id: "go-slice-gaps",
    prompt: "Which of the slice flag types don't implement the whole SliceValue interface?",
    setup: (project) => swap(project, "ip_slice.go", ") GetSlice() []string {", ") getSlice() []string {"),
    shows: ["ipSliceValue", "ipNetSliceValue"],
  },
  {
    id: "go-split-usage",
    prompt: "flag.go is too long. Move the text wrapping functions to usage_wrap.go.",
    touches: /^(flag|usage_wrap)\.go$/,
    verify(project) {
      assert.equal(linesWith(project, /^usage_wrap\.go$/, /^func wrapN?\(/), 2);
      assert.equal(run(project, "gofmt", "-l", "usage_wrap.go"), "");
      goTests(project);
    },
  },
  {
    id: "go-try-and-back-out",
    prompt:
      "See if the tests still pass with SortFlags off by default. If they don't, leave things as they are and tell me which fail.",
    shows: ["FAIL"],
  },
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
