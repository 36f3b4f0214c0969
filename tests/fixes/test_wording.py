import pytest

from oncebitten.core.remedy import KINDS, Remedy
from oncebitten.fixes.prose import taken_apart
from oncebitten.fixes.wording import worded

WORDINGS = [
    (
        {"kind": "wrap", "new": ("uv run pytest",)},
        "add prefix: uv run",
        "Run it as `uv run pytest`.",
    ),
    (
        {"kind": "unwrap", "old": ("wrap",)},
        "drop prefix: wrap",
        "Drop the `wrap` prefix, and run the rest directly.",
    ),
    ({"kind": "replace", "old": ("a",), "new": ("b",)}, "use: b", "Use `b` in place of `a`."),
    ({"kind": "flag", "new": ("--fast",)}, "add: --fast", "Add `--fast`."),
    ({"kind": "flag", "old": ("--wide",)}, "drop: --wide", "Run it without `--wide`."),
    ({"kind": "variable", "variables": ("CI=1",)}, "set: CI=1", "Set `CI=1` for the command."),
    ({"kind": "folder", "folder": "web"}, "from: web", "Run it from `web`."),
    ({"kind": "folder", "folder": "."}, "from: .", "Run it from the project root."),
    ({"kind": "step", "new": ("a", "b")}, "first: a; b", "Run `a`, then `b` first."),
    ({"kind": "input", "old": ("model",)}, "give no model", "Call it without `model`."),
    ({"kind": "shell", "new": ("rg …",)}, "shell: rg", "Use the shell for this: `rg …`."),
]
QUOTE = "Quote the argument with backticks, in single quotes, or the shell acts on it."


@pytest.mark.parametrize(("fields", "key", "advice"), WORDINGS)
def test_a_remedy_is_worded_from_its_fields_and_an_old_sentence_gives_them(fields, key, advice):
    assert worded(Remedy(key=key, advice="", **fields)).advice == advice
    stored = {"key": key, "advice": advice, "commands": ["CI=1 a"], "lacks": ["CI"]}
    assert vars(taken_apart(stored | {"portable": False}, "a")).items() >= fields.items()


def test_every_kind_that_is_no_text_has_its_wording():
    assert worded(Remedy(key="", advice="", kind="quote", old=("`",))).advice == QUOTE
    assert {one[0]["kind"] for one in WORDINGS} == set(KINDS) - {"quote", "known", "text"}


def test_a_folder_and_variables_that_changed_too_are_said_as_well():
    remedy = Remedy(key="", advice="", kind="wrap", new=("a b",), folder="web", variables=("X=1",))
    assert worded(remedy).advice == "Run it as `a b`. Set `X=1` for it. Run it from `web`."


def test_a_sentence_of_no_known_form_is_text_and_keeps_its_origin():
    remedy = taken_apart({"key": "use: x", "advice": "Restart `db`", "reported": True}, "a")
    assert (remedy.kind, remedy.advice, remedy.reported) == ("text", "Restart `db`", True)
