"""Common English words, for reading the solutions that agents report."""

from __future__ import annotations

import re
from functools import lru_cache

#: In each group, the first stands for the others.
_ACTIONS = """
start launch boot spin bring, restart reboot relaunch, stop, install, reinstall, uninstall,
add append include insert, remove delete drop, clear clean flush purge wipe, reset,
increase raise extend, decrease reduce lower, upgrade bump update, downgrade, pin,
set export configure, unset, enable activate, disable deactivate, create, change edit modify adjust,
correct, replace, switch, rename, move, copy, build rebuild, generate regenerate, seed, migrate,
apply, load, mock, wrap, revert, rebase, merge, pull, fetch, import, quote, escape, wait, skip,
grant, refresh renew, free, kill, point
"""
_IRREGULAR = {"brought": "bring", "built": "build", "rebuilt": "rebuild", "spun": "spin"}
_PROGRAMS = """
alembic apk apt apt-get aws az bash brew bun bundle bunx cargo cd chmod chown cmake composer conda
corepack cp createdb curl dbt deno dnf docker docker-compose dotnet eslint gcloud gem gh git go
gradle helm jest just kubectl ln make mise mix mkdir mv mvn mypy mysql node npm npx nvm pdm php pip
pip3 pipenv pipx playwright pnpm podman poetry pre-commit prettier prisma psql pyenv pytest python
python3 rails rake redis-cli redis-server rm ruby ruff rustup service sh source ssh ssh-add sudo
systemctl terraform touch tox tsc ulimit uv uvx vitest wget yarn
"""
#: What a command that is quoted in a sentence may begin with.
PROGRAMS = frozenset(_PROGRAMS.split())
NEGATIONS = frozenset(("no", "not", "never", "without", "instead", "rather", "don't", "off", "out"))


@lru_cache(maxsize=8192)
def stem(word: str) -> str:
    """One spelling for all forms of a lower-case word. It need not be a word."""
    if not word.isalpha():
        return word
    word = re.sub(r"(?<=..)ie[sd]$", "y", _IRREGULAR.get(word, word))
    word = re.sub(r"(?<=...)(?:ing|ed|(?<!s)s)$", "", word)
    return re.sub(r"(?<=..)(?:e|(?<=(.))\1)$", "", word)


_ACTION_OF = {stem(one): some.split()[0] for some in _ACTIONS.split(",") for one in some.split()}
ACTIONS = frozenset(_ACTION_OF.values())


def action_of(word: str) -> str:
    """ "start" for "Launched". Empty unless it is a verb for a change that one makes."""
    return _ACTION_OF.get(stem(word.lower()), "")
