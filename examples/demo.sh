#!/bin/sh
# What `make demo` runs. The history and the store are in a temporary folder, removed at the end.
set -eu
cd "$(dirname "$0")/.."

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM
export ONCEBITTEN_HOME="$scratch/store"
unset ONCEBITTEN_DATABASE_URL ONCEBITTEN_AGENT

python -m examples.history "$scratch/example-history"
cd "$scratch"

show_and_run() {
    printf '\n$ %s\n' "$1"
    eval "$1"
}

echo "An example: the sessions below are made up, by examples/history.py."
show_and_run 'oncebitten learn example-history'
printf '\nA new session now meets one of those errors, from another script.\n'
show_and_run "oncebitten explain 'python scripts/export.py' --project example-shop \\
    --error \"ModuleNotFoundError: No module named 'yaml'\""
printf '\n%s\n' 'To see this history as a page, run `make report`. For your own, `oncebitten report`.'
