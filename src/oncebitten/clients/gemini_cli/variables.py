"""Have Gemini CLI give the hook our variables, which in GitHub Actions it would strip.

It expands `$NAME` in a hook's `env` before it strips anything. Its allow-list would do too, but
that shows the token and the database's password to the agent's own shell as well.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path

from oncebitten.clients.gemini_cli.events import PASSED
from oncebitten.clients.settings.hook_table import HookTable, entries
from oncebitten.clients.settings.jsonc import Document
from oncebitten.clients.settings.protocol import Obstacle, deciding
from oncebitten.clients.tool_calls import nested

_STORES = ("ONCEBITTEN_HOME", "ONCEBITTEN_DATABASE_URL")
#: What the hook and its learner read.
NAMES = (
    *_STORES,
    "ONCEBITTEN_SERVER_URL",
    "ONCEBITTEN_TOKEN",
    "ONCEBITTEN_AGENT",
    "ONCEBITTEN_TRUST_LESSONS",
    "ONCEBITTEN_RUN_ID",
    "ONCEBITTEN_LLM_API_KEY",
)
#: Not under their own names: an unset one stays `$NAME`, which would be taken for its value.
_REFERENCES = "\n".join(f"{name}=${name}" for name in NAMES)
_REDACTION = ("security", "environmentVariableRedaction")


class HooksWithVariables(HookTable):
    def add(self, text: str, command: str) -> str:
        return _passing(super().add(text, command))

    def add_guard(self, text: str, command: str) -> str:
        return _passing(super().add_guard(text, command))


def _passing(text: str) -> str:
    document = Document(text)
    for entry in list(entries(document)):
        document.require((*entry.route, "env"), dict)
        document.set((*entry.route, "env", PASSED), _REFERENCES)
    return document.text


def obstacles(
    layers: list[Path], file: Path, text: str, environ: Mapping[str, str]
) -> Iterator[Obstacle]:
    passed = [nested(entry.handler, "env", PASSED) for entry in entries(Document(text))]
    install = f"Run `oncebitten install gemini-cli{' --local' * (file != layers[-1])}`"
    lines = [line for one in filter(None, passed) for line in str(one).split("\n")]
    if any(not line.partition("=")[2].startswith("$") for line in lines):
        # `gemini hooks migrate` saves the hooks as they are once expanded.
        cause = f"{file} holds the values of our variables in place of their names."
        yield Obstacle(cause, f"{install}, and replace any token or password that was among them.")
    stripped = _stripped(layers, environ)
    if stripped and not all(passed):
        yield Obstacle(f"Gemini CLI keeps {', '.join(stripped)} from the hook.", f"{install}.")
    if stores := [name for name in _STORES if name in stripped]:
        cause = (
            f"Gemini CLI keeps {' and '.join(stores)} from the agent's shell and from MCP servers, "
            "so the agent's own look-ups and notes may go to another store."
        )
        advice = f"If it may see a value, list the name in `{'.'.join(_REDACTION)}.allowed`."
        yield Obstacle(cause, advice, is_certain=False)


def _stripped(layers: list[Path], environ: Mapping[str, str]) -> list[str]:
    """Those of ours that are set, and that Gemini CLI would strip if it were started here."""
    is_on, allowed, blocked = (
        deciding(layers, *_REDACTION, key)[1] for key in ("enabled", "allowed", "blocked")
    )
    given = [name for name in NAMES if environ.get(name) and name not in _names(allowed)]
    if environ.get("GITHUB_SHA") or environ.get("SURFACE") == "Github":
        return given
    hidden = (name for name in given if name in _names(blocked) or name.endswith(("TOKEN", "KEY")))
    return list(hidden) if is_on else []


def _names(listed: object) -> list[str]:
    return [str(name).upper() for name in listed] if isinstance(listed, list) else []
