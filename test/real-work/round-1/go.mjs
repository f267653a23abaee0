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
].map((task) => ({ tree: "pflag", ...task }));
