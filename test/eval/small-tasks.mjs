// Two tasks that take no time, for the tests of the harness.
import { equal } from "node:assert/strict";

export const tasks = ["first", "second"].map((id) => ({
  id,
  set: "tuning",
  prompt: `Make a.txt say "new", for the ${id} time.`,
  plant(project) {
    project.put({ "a.txt": "old\n" });
    project.commit();
  },
  check(project, finalMessage) {
    equal(project.read("a.txt"), "new\n", "a.txt is as it was");
    equal(finalMessage, "Changed.");
  },
}));
