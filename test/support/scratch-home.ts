// Every test file gets a home folder of its own, so that nothing reads or changes the real one.
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";

// Only the native call gives the long form of a short name on Windows, such as RUNNER~1.
const root = realpathSync.native(mkdtempSync(join(tmpdir(), "code-mode-test-")));
const home = join(root, "home");
mkdirSync(home);
writeFileSync(
  join(home, ".gitconfig"),
  "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n",
);

for (const name of Object.keys(process.env)) {
  if (/^(XDG_|npm_|GIT_(?!SSL))/.test(name)) delete process.env[name];
}
// Node parses these certificates at every start, which can triple its time. Only a real registry needs them.
process.env.TEST_REAL_CA_CERTS = process.env.NODE_EXTRA_CA_CERTS ?? "";
delete process.env.NODE_EXTRA_CA_CERTS;
Object.assign(process.env, { TEST_REAL_HOME: homedir(), TEST_ROOT: root, HOME: home, USERPROFILE: home });

afterAll(() => rmSync(root, { recursive: true, force: true }));
