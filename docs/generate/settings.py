"""The reference of settings, from the config's schema."""

import dataclasses
import json

from docs.generate._markdown import code, joined, table
from oncebitten.config import schema
from oncebitten.config.schema import KEYS, Key
from oncebitten.core.session import Thresholds
from oncebitten.fleet.options import FleetOptions
from oncebitten.llm import endpoint, excerpts

_OPENING = """
# Settings

`make docs` writes this page from `config/schema.py` and the defaults in the code.

oncebitten needs no settings. It reads two TOML files, and an edit takes effect at once.

| File | Holds |
| --- | --- |
| `~/.oncebitten/config.toml` | The global settings. `ONCEBITTEN_HOME` moves the folder |
| `.oncebitten/config.toml` | A project's, which replace the global ones key by key |

`init` writes the project's file, and worktrees use the main checkout's. Where there is none,
`.terraphim/learning-capture.toml` is read.

A path may start with `~/`, and one text may stand for a list. An unknown key or a bad value is an
error: commands stop with status 2 and the hook captures nothing, so a typo lets no secret through.

A project's file counts as your own if you ran `init` there and git does not track it. Any other may
have come with the repository, so it is trusted only from `oncebitten trust` until it next changes.
Each table says what a project's file may set. What needs trust is set aside, with a warning.
"""

#: What stands above each table of the config.
_SECTIONS = {
    "learnings": r"""
What is captured, where it goes, and what is removed from it first.

```toml
[learnings.ignore]
commands = ["cargo test*", "npm test*"]

[learnings.redaction]
custom_patterns = ['ACME-\d{8}']
keep_env = ["NODE_ENV"]
```
""",
    "sharing": "Whose advice reaches an agent.",
    "briefing": "The lessons that an agent is given with its first prompt.",
    "thresholds": """
When a session or a pattern is flagged, and a fleet's limits. `fleet check` and `fleet gate` read
only the global file.
""",
    "retention": """
A store keeps every failure for good, unless this is set. Each run of `synthesize` then folds old
repeats: of like failures, with the same agent, error and fix, the oldest stands for the rest.
Patterns, advice, counts and costs stay the same, but `list`, `query` and `show` no longer find a
folded failure.

It never folds an error's first or latest sessions, a failure with a correction of its own, or a
capture that still has its file, which `prune` deletes. So it does not remove a secret:
`redact --stored` does. In a fleet, set it on the server.
""",
    "publishing": """
`synthesize`, which the hook also runs every six hours, writes lessons to Markdown files. They go
into each checkout in which you ran `init`, and for other projects to `published/NAME/` in
`ONCEBITTEN_HOME`. Only the lines from `<!-- oncebitten:begin -->` to `<!-- oncebitten:end -->` are
touched, and among them only this store's entries, so teammates can commit one file.

A path starts from the project's root and may hold `{project}`. This makes one wiki for all
projects:

```toml
[publishing]
wiki_dir = "~/wiki/{project}/patterns"
agent_file = false
```
""",
    "llm": f"""
oncebitten needs no model. An optional one adds an analysis of each error, which `show` marks
`[LLM]`, and a summary on each wiki page. Its words never go into a hint or a briefing. It is called
by `sync` and `synthesize`, and after each turn of a hooked session, but not to analyse what `learn`
reads. No hosted model has been tried.

In a clone, run `pipx install --force '.[llm]'`. Put your key in `ONCEBITTEN_LLM_API_KEY`, and name
a provider. A key alone turns nothing on.

```toml
[llm]
provider = "anthropic"
```

For hooked sessions, set that variable where the agent's client starts. **Do not set
`ANTHROPIC_API_KEY` there for oncebitten:** Claude Code would bill its own work to that key instead
of your subscription.

For llama.cpp, Ollama, vLLM or another OpenAI-compatible endpoint:

```toml
[llm]
provider = "openai"
base_url = "http://127.0.0.1:8080/v1"
model = "my-model"
```

- **What is sent,** all of it redacted: the task, the failed command, up to
  {excerpts._MAX_OUTPUT_CHARS:,} characters of its output, and the {excerpts._CALLS_BEFORE} calls \
before and {excerpts._CALLS_AFTER} after it.
  For a summary: the pattern's error, category and solution, and a few failed commands.
- **What it costs:** no call is made that could pass a cap. A model with no known price is free on
  the loopback, and refused elsewhere until you give its prices.
- **What it changes:** a solution that it finds must cite calls that worked, and then raises its
  pattern's confidence. That does not prove them the cure, so use a model that does well.
""",
    "fleet": "The names that a [fleet](fleet.md) uses in Redis, and where its alerts go.",
}

#: By the function that reads the value.
_TYPES = {
    "boolean": [schema.switch],
    "number": [schema.amount, schema._seconds],
    "integer": [schema.count],
    "integer from 7": [schema._retention],
    "text": [schema._name, schema._key, schema._model, schema._variable_name],
    "text with `{agent}`": [schema._key_by_agent],
    '`"anthropic"` or `"openai"`': [schema._provider],
    "URL": [schema._address, schema._url],
    "folder": [schema._folder, schema._folder_or_none],
    "folder or `false`": [schema._path],
    "Markdown file or `false`": [schema._file, schema._agent_file],
    "list of names": [schema._names, schema._variable_names],
    "list of globs": [schema._globs],
    "list of regular expressions": [schema._expressions],
}

#: Those that a user sets. A test holds them against the source.
VARIABLES = {
    "ONCEBITTEN_HOME": "The folder of the store and global settings. By default `~/.oncebitten`",
    "ONCEBITTEN_AGENT": "The name under which sessions are stored. By default the client's",
    "ONCEBITTEN_TRUST_LESSONS": "`1` does what `sharing.trust_lessons` does, for CI and cloud "
    "agents. Leave it unset in jobs that run strangers' pull requests",
    "ONCEBITTEN_LLM_API_KEY": "The key of [the optional LLM](#llm)",
    "ONCEBITTEN_DATABASE_URL": "Another database than `oncebitten.db` in the home: "
    "`sqlite:///PATH`, or with the `fleet` extra `postgresql://USER@HOST/NAME`",
    "ONCEBITTEN_SERVER_URL": "The fleet's server. Sessions, failures and corrections of every "
    "project are then sent to it, and its lessons fetched",
    "ONCEBITTEN_TOKEN": "The token for that server. For `serve`, the first admin token",
    "ONCEBITTEN_REDIS_URL": "The fleet's Redis, as in `redis://:PASSWORD@HOST:PORT/0`",
    "ONCEBITTEN_WEBHOOK_URL": "Replaces `fleet.webhook_url`",
    "ONCEBITTEN_RATE_LIMIT": "The default of `serve --rate-limit`",
    "ONCEBITTEN_MAX_BODY_BYTES": "The default of `serve --max-body-bytes`",
    "NO_COLOR": "Turns colour off",
}


def page() -> str:
    rows = {section: [] for section in _SECTIONS}
    defaults = _defaults()
    for name, key in KEYS.items():
        default = key.default if key.field else defaults[name]
        shown = "none" if default in (None, "", ()) else code(json.dumps(default))
        row = code(name), _type(key), shown, _in_project(name, key), key.meaning
        rows[name.partition(".")[0]].append(row)
    heads = ("Key", "Type", "Default", "A project may set", "Meaning")
    return joined(
        _OPENING,
        *(joined(f"## `{name}`", _SECTIONS[name], table(heads, rows[name])) for name in rows),
        "## Environment variables",
        table(("Variable", "Meaning"), ((code(name), text) for name, text in VARIABLES.items())),
        "Others move [a client's files](clients.md#files), and `dispatch` sets some for "
        "[its agent](fleet.md).",
    )


def _defaults() -> dict[str, object]:
    """Of the keys whose reader has the default."""
    holders = {"thresholds": Thresholds, "fleet": FleetOptions, "llm": endpoint.Endpoint}
    return {
        **{f"{section}.enabled": True for section in ("briefing", "publishing", "llm")},
        **dict.fromkeys(("retention.days", "llm.provider", "llm.base_url")),
        **{f"publishing.{name}": path for name, path in schema.DEFAULT_PATHS.items()},
        "publishing.max_lessons": schema.DEFAULT_MAX_LESSONS,
        "llm.model": endpoint._DEFAULT_MODELS["anthropic"],
        "llm.api_key_env": endpoint.KEY_VARIABLE,
        **{
            f"{section}.{field.name}": field.default
            for section, holder in holders.items()
            for field in dataclasses.fields(holder)
            if field.default is not dataclasses.MISSING
        },
    }


def _type(key: Key) -> str:
    return {read: name for name, reads in _TYPES.items() for read in reads}[key.read]


def _in_project(name: str, key: Key) -> str:
    if name in schema.GLOBAL_ONLY:
        return "Nothing: global only"
    if key.adds_up:
        return "More entries"
    tries = {"`true`": True, "`false`": False}
    if key.read is not schema.switch:
        tries = {"A path inside it": "a/path"}
    harmless = [shown for shown, value in tries.items() if key.is_harmless(value)]
    return f"{harmless[0]}, or any if trusted" if harmless else "Any, if trusted"
