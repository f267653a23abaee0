import { defineConfig } from "vitest/config";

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
    // Node loads the built package itself, as it does for users. Vite would transform it again for each file.
    server: { deps: { external: [/\/dist\/[^/]+\.js$/] } },
  },
});
