# The smoke script, the quick tier and the confinement tests on three systems. .ci/run is the whole check, on Debian.
# A test is skipped, with its reason, where it needs Linux, a program that is not there, or on Windows Bash for its commands.
name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

# On Windows this is Git Bash, which also puts sh, cat and their like on PATH for the tests' own use.
defaults:
  run:
    shell: bash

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
      - name: Install bwrap
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq --no-install-recommends bubblewrap attr git-lfs python3-venv
      - id: build
        run: |
          npm ci --ignore-scripts
          npm run build
          npm run test:hosts
      # Commands under Landlock may write in /tmp, so the tests work elsewhere.
      - name: Confinement under Landlock, while Ubuntu refuses user namespaces
        if: runner.os == 'Linux'
        env:
          TEST_ENFORCER: landlock
          TMPDIR: /var/tmp
        run: npx vitest run test/sandbox
      - name: Allow user namespaces, so that bwrap confines
        if: ${{ !cancelled() && runner.os == 'Linux' }}
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      # It runs with the system's own tools, and on macOS it is what tries Seatbelt.
      - name: Smoke script
        if: ${{ !cancelled() && steps.build.outcome == 'success' }}
        run: node scripts/smoke.mjs
      - name: Install GNU sed, whose -i the tests' commands use
        if: ${{ !cancelled() && runner.os == 'macOS' }}
        run: |
          brew install gnu-sed
          echo "$(brew --prefix gnu-sed)/libexec/gnubin" >> "$GITHUB_PATH"
      - name: Quick tier
        if: ${{ !cancelled() && steps.build.outcome == 'success' }}
        run: npm run test:quick
      - name: Confinement tests that the quick tier leaves out
        if: ${{ !cancelled() && steps.build.outcome == 'success' }}
        run: npx vitest run test/sandbox --tagsFilter=slow
