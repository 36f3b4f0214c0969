"""Plain cases, written for this project, that real history has too few of.

They are fitted on, and `tests/lessons/test_examples.py` holds the product to them.
"""

from __future__ import annotations

from typing import Any

Call = tuple[str, str] | str


def _story(earlier: list[Call], now: tuple[str, str] | None, wanted: str | None) -> dict[str, Any]:
    """A pair is a command and its error. `wanted` is in the right hint; None asks for silence."""
    calls = [
        {"command": one, "output": "done", "exit_code": 0}
        if isinstance(one, str)
        else {"command": one[0], "output": one[1], "exit_code": 1}
        for one in (*earlier, now or earlier[0])
    ]
    name = f"{calls[0]['command']} -> {calls[-2]['command']} -> {calls[-1]['command']}"
    expect = {"expect": "hint", "accept": [wanted]} if wanted else {"expect": "silent"}
    return {"name": name, "earlier": [calls[:-1]], "now": calls[-1]} | expect


def _no_module(command: str, module: str) -> tuple[str, str]:
    return (
        command,
        f"Traceback (most recent call last):\nModuleNotFoundError: No module named '{module}'",
    )


def _no_command(command: str, name: str) -> tuple[str, str]:
    return command, f"sh: 1: {name}: not found"


def _in_file(folder: str, message: str) -> tuple[str, str]:
    return "pytest", f"{folder}/test_a.py:3: error: {message}"


_YAML, _LXML = (_no_module("python app.py", name) for name in ("yaml", "lxml"))
_NO_TOKEN = "acme sync", "Error: ACME_REGION is not set"
_PEERS = (
    "npm install",
    "npm error code ERESOLVE\nnpm error ERESOLVE could not resolve peer dependency",
)
_NO_SCRIPT = "npm run docs", 'npm error Missing script: "docs"'
_SEALED = "acme push", "Error: the ledger is sealed for this quarter"
_TEST = "pytest", "FAILED tests/test_cart.py::test_total - assert 3 == 4\n1 failed in 0.2s"
_WIDE = "acme get 12 --wide", "Error: unknown flag: --wide"
_LOCALE = "acme build", "Error: invalid byte sequence in US-ASCII"
_NO_FEATURE = "cargo run", "error: target `shop` in package `shop` requires the features: `cli`"
_NO_TABLE = "python manage.py test", "django.db.utils.OperationalError: no such table: orders"
_NO_MAKEFILE = "make check", "make: *** No rule to make target 'check'.  Stop."
_NO_CLIENT = "node app.js", "Error: @acme/client did not initialize yet"

STORIES = [
    _story([_YAML, "uv run python app.py"], _LXML, "uv run"),
    _story([_YAML, ".venv/bin/python app.py"], _no_module("python b.py", "rich"), "venv/bin"),
    _story([_YAML, "source .venv/bin/activate && python app.py"], _LXML, "activate"),
    _story([_YAML, "pip install pyyaml", "python app.py"], None, "pyyaml"),
    _story([_YAML, "pip install pyyaml", "python app.py"], _LXML, None),
    _story([_YAML, "./prepare.sh", "python app.py"], None, "prepare"),
    _story([_YAML, "python scripts/fetch.py", "python app.py"], None, "fetch"),
    _story([_no_module("pytest", "shop"), "PYTHONPATH=src pytest"], None, "PYTHONPATH"),
    _story(
        [_no_command("npm test", "jest"), "npm ci", "npm test"],
        _no_command("npm run lint", "eslint"),
        "npm ci",
    ),
    _story(
        [_no_command("npm test", "jest"), "npm ci", "npm test"],
        _no_command("terraform plan", "terraform"),
        None,
    ),
    _story([_NO_TOKEN, "ACME_REGION=north acme sync"], ("acme pull", _NO_TOKEN[1]), "ACME_REGION"),
    _story(
        [_NO_TOKEN, "ACME_REGION=north acme sync"],
        ("acme sync", "Error: ACME_BUCKET is not set"),
        None,
    ),
    _story([_LOCALE, "LANG=C.UTF-8 acme build"], None, "LANG"),
    _story([_LOCALE, "export LANG=C.UTF-8", "acme build"], ("acme serve", _LOCALE[1]), "LANG"),
    _story([_PEERS, "npm install --legacy-peer-deps"], ("npm install zod", _PEERS[1]), "legacy"),
    _story([_WIDE, "acme get 12"], ("acme get 7 --wide", _WIDE[1]), "without `--wide"),
    _story([_WIDE, "acme get 12"], ("acme get 7 --tall", "Error: unknown flag: --tall"), None),
    _story([_NO_FEATURE, "cargo run --features cli"], None, "features cli"),
    _story([_NO_TABLE, "python manage.py migrate", "python manage.py test"], None, "migrate"),
    _story([_NO_CLIENT, "npx acme generate", "node app.js"], None, "generate"),
    _story([_NO_MAKEFILE, "cd server && make check"], None, "server"),
    _story([_NO_MAKEFILE, "make -C server check"], None, "server"),
    _story([_NO_SCRIPT, "cd site && npm run docs"], None, "site"),
    _story(
        [_in_file("tmp/clones/a", "import file mismatch"), "rm -rf tmp/clones/a", "pytest"],
        _in_file("tmp/clones/a", "bad fixture name"),
        "rm -rf",
    ),
    _story([_NO_SCRIPT, "npm run build"], None, None),
    _story([_SEALED, "acme reopen", "acme push"], None, "reopen"),
    _story([_SEALED, "acme push --profile other"], None, None),
    _story([_TEST, "pytest --ignore tests/test_cart.py"], None, None),
    _story([_TEST, "pytest --snapshot-update"], None, None),
    _story([_TEST, "pytest -x -p no:cacheprovider"], None, None),
    _story([_TEST, "SEED=1 pytest tests/test_user.py"], None, None),
    _story([_TEST, "pip install -e .", "pytest"], None, None),
    _story([_SEALED, "cp config.example.toml config.toml", "acme push"], None, None),
    _story([_WIDE, "acme get --help"], None, None),
]
