"""Commands that change the machine or the checkout, and which of them bear on an error."""

from __future__ import annotations

from oncebitten.diagnose.programs import does_work, names, writes_file
from oncebitten.learn.actions import Run
from oncebitten.learn.phrasing import example, relative
from oncebitten.model.diagnosis import Diagnosis
from oncebitten.model.remedy import Remedy
from oncebitten.text.regex import regex

_WORDS = regex(r"[a-z]{1,20}")
_REPAIR_WORDS = names("autocorrect, black, fix, fmt, format, gofmt, goimports, isort, rustfmt")
_CHECK_FLAGS = names("--check, --diff, --dry-run, --no-fix, -d, -l")
_PREPARE_WORDS = names(
    "activate, add, bootstrap, build, ci, clean, codegen, compile, configure, download, enable,"
    "fetch, generate, get, i, init, install, link, login, migrate, pull, rebuild, restart, restore,"
    "seed, setup, start, sync, tidy, trust, up, update, upgrade, use, venv"
)
#: They record work or look at it, and put nothing right.
_BOOKKEEPING = names("git add, git commit, git push, git branch, git tag, gh pr create, cd, sleep")
_MAX_STEPS = 3


def is_repair(run: Run) -> bool:
    """Whether it runs a formatter, or a linter's own fixes."""
    if not does_work(run.stage) or run.tool in ("git", "gh") or _CHECK_FLAGS & set(run.flags):
        return False
    verbs = set(_WORDS.findall(run.program))
    return "check" not in verbs - set(run.program.split()) and bool(
        verbs & _REPAIR_WORDS or {"--fix", "--write", "--apply"} & set(run.flags)
    )


def edits_files(run: Run) -> bool:
    """Whether it changes files by hand, as `sed -i` or a throwaway script does."""
    if run.tool in ("python", "python3", "node", "ruby", "perl") and run.stage.heredoc:
        return "write" in run.stage.heredoc
    return writes_file(run.stage) and (run.tool == "perl" or not does_work(run.stage))


def changes_state(run: Run) -> bool:
    return run.tool in ("source", ".", "export", "unset") or (
        does_work(run.stage) and not edits_files(run)
    )


def bearing(run: Run, failed: Run | None, diagnosis: Diagnosis) -> int:
    """How plainly a command answers an error, from 0 (no sign that it does) to 3."""
    problem = diagnosis.problem
    assert problem
    failed_in_git = failed is not None and failed.tool == "git" and "vcs" in problem.tags
    if run.program in _BOOKKEEPING and not failed_in_git:
        return 0
    if is_repair(run):
        return 3 if "lint" in problem.tags else 0
    prepares = bool(_PREPARE_WORDS & set(_WORDS.findall(" ".join(_verbs(run)))))
    is_named = any(
        _names_same(word, subject) for word in run.words[1:] for subject in problem.subjects
    )
    if run.tool in ("rm", "mkdir", "chmod", "chown", "touch", "cp", "ln", "mv"):
        targets = (word.strip("./*") for word in run.operands)
        return 3 if is_named or any(len(t) > 3 and t in diagnosis.output for t in targets) else 0
    if problem.cause == "code":
        return int(prepares and run.tool != "git" and "test" not in problem.tags)
    if prepares or run.tool in ("export", "unset", "kill", "pkill"):
        return 3 if is_named else 2 if run.tool != "git" or failed_in_git else 0
    return int(failed is not None and run.tool == failed.tool and problem.cause != "usage")


def remedy_of(steps: list[Run], failed: Run | None, root: str) -> Remedy | None:
    """Advice to run these first. None if a step can't be quoted whole."""
    shown = list(dict.fromkeys(_shown(run, failed, root) for run in steps))
    if len(shown) > _MAX_STEPS or any("…" in text for text in shown):
        return None
    return Remedy(
        key="first: " + "; ".join(dict.fromkeys(_key(run, root) for run in steps)),
        advice=f"Run {', then '.join(shown)} first.",
        lacks=tuple(word for run in steps for word in _verbs(run)),
        commands=tuple(relative(run.part.text, root) for run in steps),
    )


def _shown(run: Run, failed: Run | None, root: str) -> str:
    if is_repair(run) and run.operands:
        # The files were that session's own.
        return example(run, root, leave_out=[word for word in run.operands if "." in word[1:]])
    text = example(run, root)
    if failed and run.folder != failed.folder and run.folder.startswith(root):
        folder = relative(run.folder, root)
        text += " in the project root" if run.folder == root else f" in `{folder}`"
    return text


def _key(run: Run, root: str) -> str:
    if is_repair(run):
        return run.program
    return " ".join([run.program, *(relative(word, root).rstrip("/*") for word in run.operands)])


def _verbs(run: Run) -> list[str]:
    """The words that say what it does."""
    if run.tool in ("source", "."):
        return [word.rpartition("/")[2] for word in run.operands[:1]]
    return [*run.program.split(), *(flag for flag in run.flags if flag in ("--fix", "--write"))]


def _names_same(word: str, subject: str) -> bool:
    word, subject = word.lower().strip("./"), subject.lower().strip("./")
    return min(len(word), len(subject)) > 2 and (word in subject or subject in word)
