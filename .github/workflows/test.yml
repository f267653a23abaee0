# The quick tier and the confinement tests on three systems. .ci/run is the whole check, on Debian.
name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - name: Keep line endings as they are committed
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 20
          cache: npm
      - name: Install bwrap, and allow it the user namespaces that Ubuntu refuses
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq --no-install-recommends bubblewrap attr
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: npm ci --ignore-scripts
      - id: build
        run: npm run build
      - name: Smoke script
        run: node scripts/smoke.mjs
      - name: Quick tier
        if: ${{ !cancelled() && steps.build.outcome == 'success' }}
        run: npm run test:quick
      - name: Confinement tests that the quick tier leaves out
        if: ${{ !cancelled() && steps.build.outcome == 'success' }}
        shell: bash
        run: |
          npm run test:hosts
          npx vitest run test/sandbox --tagsFilter=slow
