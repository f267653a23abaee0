import { defineConfig } from "vitest/config";
import { BaseSequencer } from "vitest/node";

/** Vitest takes the largest files first. A short file with slow tests would come last, and leave a core idle for minutes. */
class SlowFirst extends BaseSequencer {
  async sort(files) {
    const sorted = await super.sort(files);
    const isSlow = ({ moduleId }) => moduleId.endsWith(".slow.test.ts");
    return [...sorted.filter(isSlow), ...sorted.filter((file) => !isSlow(file))];
  }
}

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    exclude: ["**/node_modules/**"],
    // npm run test:quick leaves out the tests with this tag, and the files named *.slow.test.ts.
    tags: [{ name: "slow", description: "Takes seconds, or needs what npm run test:hosts installs." }],
    setupFiles: ["test/support/scratch-home.ts"],
    testTimeout: 60_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 20_000, interval: 20 } },
    maxWorkers: 2,
    sequence: { sequencer: SlowFirst },
    // Node loads the built package itself, as it does for users. Vite would transform it again for each file.
    server: { deps: { external: [/\/dist\/[^/]+\.js$/] } },
  },
});
