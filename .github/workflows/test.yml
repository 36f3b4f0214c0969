# What can run with only this repository. `.ci/run` is the whole suite: it also needs ../shared,
# which has the real transcripts and the rig that drives the clients.
name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
          fetch-depth: 0 # tests/compatibility runs the last release's code
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - name: Lint
        run: make lint
      - name: Install servers and shells
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -qq postgresql redis-server busybox fish ripgrep zsh
      - name: Leave out the tests that need Linux
        if: runner.os == 'macOS'
        run: sed -e '/^#/d' -e 's/^/--deselect=/' .github/linux-only.txt | tee .tools/left-out
      # With CI set, a test fails if it lacks ../shared or a program. Without, it is skipped, and
      # the summary says what it lacked.
      - name: Test
        run: |
          touch .tools/left-out
          env -u CI .venv/bin/pytest --numprocesses auto --dist worksteal @.tools/left-out
