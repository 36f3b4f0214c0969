#!/bin/sh
# The hook of the Claude Code plugin and of the Gemini CLI extension.
# Usage: run.sh CLIENT [prompt]. What is slow, or is said to the person, waits for a prompt.

client=$1
store=${ONCEBITTEN_HOME:-$HOME/.oncebitten}
case $store in "~"/*) store=$HOME/${store#??} ;; esac
told=$store/program-missing

# In GitHub Actions, Gemini CLI strips our variables, and only a hook in its settings can get them.
if [ "$client" = gemini-cli ] && [ -n "$GITHUB_ENV" ] && [ -z "$GITHUB_SHA" ]; then
  if grep -qs '"name": *"oncebitten"' .gemini/settings.json \
    "${GEMINI_CLI_HOME:-$HOME}/.gemini/settings.json"; then
    exec cat >/dev/null
  elif [ "$2" = prompt ]; then
    echo "oncebitten: here the extension can't see ONCEBITTEN_* variables, and uses $store." \
      'To use them, run `oncebitten install gemini-cli`.' >&2
  fi
fi

# A shell gives 126 or 127 for what it can't start, and stdin is then unread.
started() {
  "$@"
  case $? in 126 | 127) return 1 ;; esac
}

if [ -x "$store/bin/python" ] && [ -x "$store/bin/hook" ]; then
  started "$store/bin/hook" "$client" --fail-if-gone && exit 0
fi

# A client that was opened from the Dock has a short PATH. A relative entry is the project's own.
set -f
IFS=:
for folder in $PATH "$UV_TOOL_BIN_DIR" "$PIPX_BIN_DIR" "$XDG_BIN_HOME" "$HOME/.local/bin" \
  /opt/homebrew/bin /usr/local/bin; do
  case $folder in /*) program=$folder/oncebitten ;; *) continue ;; esac
  if [ -f "$program" ] && [ -x "$program" ] && started "$program" hook "$client"; then
    if [ "$2" = prompt ]; then
      rmdir "$told" 2>/dev/null
      (trap '' HUP && exec "$program" install --launcher-only) </dev/null >/dev/null 2>&1 &
    fi
    exit 0
  fi
done

cat >/dev/null # a client may take a broken pipe for a failure of its own
umask 077
[ "$2" = prompt ] && mkdir -p "$store" 2>/dev/null && mkdir "$told" 2>/dev/null || exit 0

# This file is in the repository, or in Claude Code's cache, beside which it lists its marketplaces.
repository() {
  here=$(dirname "$0")
  {
    printf '%s\n' "$here/../../.."
    sed -n 's/.*"installLocation": *"\(.*\)".*/\1/p' "$here/../../../../../known_marketplaces.json"
  } 2>/dev/null | while IFS= read -r folder; do
    [ -d "$folder/src/oncebitten" ] && cd "$folder" && pwd && break
  done
}

# Quoted for a shell, and then for JSON.
export LC_ALL=C
source=$(repository | tr -d '\001-\037' | sed -e "s/'/'\\\\''/g" -e 's/[\\"]/\\&/g')
if [ -n "$source" ]; then
  step="Run \`uv tool install '$source'\`"
else
  step="In a copy of its repository, run \`uv tool install .\`"
fi
printf '{"systemMessage": "%s %s, or the same with `pipx install`. This is said only once."}\n' \
  "oncebitten: its program is not installed, so nothing is captured." "$step"
