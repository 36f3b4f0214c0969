"""Successes that are no fix: they only looked, reached another goal, or weakened the check."""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import pairwise

from oncebitten.core.diagnosis import Problem
from oncebitten.core.programs import (
    base_name,
    is_viewer,
    launched,
    lead,
    names,
    program,
    writes_file,
)
from oncebitten.core.remedy import Remedy
from oncebitten.core.shell import Stage, split
from oncebitten.diagnose.fit import COMMON_WORDS
from oncebitten.diagnose.words import is_blamed
from oncebitten.fixes.prose_risks import DESTROYS
from oncebitten.fixes.retries import ASKS_FOR_HELP, job_of, resembles
from oncebitten.fixes.risks import risk_of

ONLY_LOOKS = "the command that then worked only looked"
OTHER_GOAL = "the command that then worked had another goal"
BY_CHANCE = "the error may have passed by itself"
WEAKER_CHECK = "the command that then worked checked less"

#: Without one of these, a check lets more pass.
_STRICT = re.compile(
    r"-D(?:warnings|clippy.*)?|-W\w{0,20}error.*|-race|-Xfatal-warnings|-warnaserror"
    r"|--?[\w-]{0,30}(?:strict|deny|frozen|locked|immutable|fail-?under|fail-on|max-warnings|fatal"
    r"|pedantic|threshold|error-on|as-errors|check|verify|noemit|all-targets|cov)[\w-]{0,30}(?:=.*)?"
    r"|--[\w-]{1,30}=(?:reject|error|deny)|CI=.*|\w{0,30}FLAGS=.*(?:-D|error).*",
    re.IGNORECASE,
)
#: And with one of these.
_LAX = re.compile(
    r"(?i:--?(?:no-?)(?:strict|check|verify|lint|tests?|cov|frozen|immutable|warn|error|typecheck"
    r"|audit|validate|type)[\w-]{0,30}|--?(?:skip|ignore|exclude|deselect|disable|allow|suppress"
    r"|grep-invert|invert|nowarn|cap-lints|extend-ignore|continue-on|keep-going|pass-?with"
    r"|transpile-only|exit-zero|bless|accept|force-update|retries|reruns|testpathignore)"
    r"[\w-]{0,30}"
    r"|--[\w-]{0,20}(?:update|write|record|overwrite)-?(?:snap|golden|baseline|fixture)[\w-]{0,9}"
    r"|--(?:snapshot|golden|baseline)s?-?(?:update|write)|--?update|--?validate=false"
    r"|--[\w-]{1,30}=(?:ignore|warn|off)|-D[\w.]{0,30}(?:skip|ignore)[\w.]{0,30}"
    r"|-p:[\w]{0,30}(?:aserrors=false|nowarn)\w{0,9})(?:=.*)?|-Wno-.*|-A|-Awarnings|-short"
    r"|(?i:-[\w.:-]{0,40}(?:fail-?(?:build-?)?on|threshold|baseline|auto-?gen|seed|severity"
    r"|audit-level|max-warnings|fail-under|tolerance)[\w-]{0,30}(?:=.*)?)"
    r"|\w{0,30}(?:SEED|THRESHOLD|SKIP|IGNORE|ALLOW|BLESS|UPDATE|NO_?VERIFY|DISABLE_(?:ES)?LINT|GOLDEN)\w{0,30}=.*"
    r"|CI=(?:false|0)?|HUSKY=0"
)
#: Flags and variables that say what to build, where things are, or how much may be used.
#: No list of those that weaken a check can be whole, so only these may follow a fault in the code.
_NEUTRAL = re.compile(
    r"(?i:-[\w:.-]{0,30}(?:feature|tags|thread|inband|worker|jobs|parallel|time|memory|heap|env-file"
    r"|cache|cwd|dir|manifest|prefix|host|port|proxy|network|platform|arch|peer)[\w-]{0,30}(?:=.*)?)"
    r"|-[ChIL]|-Wl,.*|(?:CC|CXX)=.*"
    r"|\w{0,40}(?:PATH|HOME|DIR|ROOT|CACHE|OPTIONS|OPTS|ENV|LANG|LC_ALL|TZ|URL|HOST|PORT|PROXY"
    r"|MEMORY|TIMEOUT|THREADS|JOBS|CGO_ENABLED|MODULE|TOOLCHAIN|ENCODING|UTF8|DISPLAY)=.*"
)
_COSMETIC = re.compile(r"-[qvx]{1,3}|--|--?(?:count|quiet|verbose|(?:no-)?color).{0,20}")
#: With one of these, a command says what it would do.
_PRETENDING = re.compile(
    r"--?[\w-]{0,20}(?:check|dry|list|plan|print|preview|simulate|noop|what-?if|validate|sql)"
    r"(?:-?(?:run|only|tests))?"
)
_WORDS = re.compile(r"[a-z]{3,30}")
_FETCHERS = names("dart pub, flutter pub, go get")
_MAKING_VERBS = names("add, build, install, run, test, up")
_LOOKING_VERBS = names("get, images, list, ls, search, show, status, top")
_ACCEPTS = re.compile(r"(?i)\b(?:accept|approve|bless|(?:update|regen)\W?(?:snap|golden|baseline))")
#: Their value says what is acted on.
_TARGET_FLAGS = names(
    "-d, -h, -n, -R, -U, --account, --app, --base, --branch, --cluster, --context, --database,"
    "--db, --dbname, --env, --environment, --host, --kube-context, --namespace, --org, --profile,"
    "--project, --region, --remote, --repo, --stack, --stage, --subscription, --target, --user"
)
#: A command that gains one of these acts on something else, unless the error asked for it.
_SCOPE_FLAGS = _TARGET_FLAGS - names("-d, -h, -n, -R, -U, --base, --host, --repo, --target, --user")
_TARGET_VARIABLE = re.compile(
    r"\w{0,40}(?:PROFILE|CONTEXT|ENV|STAGE|CONFIG|ACCOUNT|DATABASE)\w{0,9}"
)
#: An error that asks for credentials, which `--profile` picks.
_WANTS_CREDENTIALS = re.compile(r"credential|not authorized|access ?denied")
_LIVE = names("live, prd, prod, production, staging")
_GIVING_UP = names("--abort, --continue, --quit")
#: After these, the same check is of other code.
_OTHER_CODE = names("git checkout, git restore, git revert, git stash, git switch")
#: An error with one of these tags may be cured by another folder, whatever was run there.
_LOST = names("missing-command, missing-file, missing-module")


def why_false(remedy: Remedy, problem: Problem) -> str | None:
    """Why what a transcript showed to work is no fix, if it is none."""
    if not (remedy.failed and remedy.commands) or remedy.reported or remedy.kind == "known":
        return None
    if _is_other_work(remedy, problem):
        return OTHER_GOAL
    if risk_of(remedy):
        return None  # it waits for a person, whose word then counts
    is_check = bool({"test", "lint"} & set(problem.tags)) or job_of(_lead(remedy.failed)) == "lint"
    is_finding = problem.cause in ("code", "unknown") and is_check
    is_finding = is_finding or _is_raised_in_test(remedy.failed, problem)
    needs_neutral = is_finding or (problem.cause in ("code", "transient") and remedy.kind == "flag")
    added = _additions(remedy)
    if needs_neutral and not all(map(_NEUTRAL.fullmatch, added)):
        return WEAKER_CHECK if problem.cause != "transient" else BY_CHANCE
    if any(map(_PRETENDING.fullmatch, added)):
        return ONLY_LOOKS
    return _why_false(
        (remedy.kind, remedy.failed, remedy.commands, remedy.old, remedy.new),
        problem.headline.lower(),
        problem.cause == "usage",
        is_finding,
        "missing-command" in problem.tags or "executable" in problem.headline,
    )


def _is_other_work(remedy: Remedy, problem: Problem) -> bool:
    """Whether the agent only went on to its next job, which no approval would make a fix."""
    failed, worked = _lead(remedy.failed), _lead(remedy.commands[0])
    if remedy.kind == "folder" and remedy.folder and _LOST.isdisjoint(problem.tags):
        # One script is not another, though one program runs both.
        is_changed = (failed.words, failed.heredoc) != (worked.words, worked.heredoc)
        is_idle = program(failed) in ("echo", "printf", "sleep")
        return is_idle or (is_changed and (_has_script(failed) or problem.cause == "code"))
    if remedy.kind == "replace" and program(failed) != program(worked):
        return risk_of(remedy) == DESTROYS and only_looks(failed) and not only_looks(worked)
    return False


def _is_raised_in_test(command: str, problem: Problem) -> bool:
    """Whether what was not found is something that a test looked for, and not the command."""
    stage = _lead(command)
    is_raised = "not-found" in problem.tags and problem.error_class.endswith(("Error", "Exception"))
    return (
        is_raised
        and job_of(stage) == "test"
        and not any(is_blamed(word, problem) for word in program(stage).split())
    )


def _has_script(stage: Stage) -> bool:
    given = (text for flag, text in pairwise(stage.words) if flag in ("-c", "-e", "-lc"))
    return bool(stage.heredoc) or any(len(text.split()) > 1 for text in given)


def is_unfounded(remedy: Remedy, output: str) -> bool:
    """Whether it adds a flag or a variable that is of no harmless sort, nor named by the error."""
    said, added = output.lower(), _additions(remedy)
    if not added or (remedy.old and remedy.kind == "flag"):
        return False
    words = _WORDS.findall(" ".join([*remedy.new, *added]).lower().replace("redacted", ""))
    is_named = any(word in said for word in words if word not in COMMON_WORDS)
    is_named = is_named or (added == ["--profile"] and bool(_WANTS_CREDENTIALS.search(said)))
    if all(len(one) == 2 for one in added):  # a letter says nothing, and its value may be the fault
        is_named = all(f" {one}" in output for one in added)
    return not (is_named or any(map(_NEUTRAL.fullmatch, added)))


def _additions(remedy: Remedy) -> list[str]:
    """The flags and variables that it tells an agent to add."""
    if remedy.kind == "variable":
        return list(remedy.variables)
    flags = " ".join(remedy.new).split() if remedy.kind == "flag" else []
    return [one for one in flags if one[0] == "-" and one != "--" and one not in remedy.old]


@lru_cache(maxsize=4096)
def _why_false(
    told: tuple[str, str, tuple[str, ...], tuple[str, ...], tuple[str, ...]],
    headline: str,
    is_misuse: bool,
    is_finding: bool,
    lacks_program: bool,
) -> str | None:
    kind, failed_text, commands, old, new = told
    failed, *worked = (_lead(text) for text in (failed_text, *commands))
    is_look = kind != "step" and _is_for_looking(failed)
    is_asking = kind != "step" and _asks_for_help(failed)
    if any(
        (_is_for_looking(one, 2) and not is_look) or (_asks_for_help(one) and not is_asking)
        for one in worked
    ):
        return ONLY_LOOKS
    is_same_tool = base_name(failed.words[0] if failed.words else "") in " ".join(commands)
    if is_look and kind == "replace" and not (is_same_tool or _is_for_looking(worked[0])):
        return OTHER_GOAL
    was, now = _words(failed), [word for stage in worked for word in _words(stage)]
    added = [word for word in now if word not in was]
    gone = [] if kind == "step" else [word for word in was if word not in now]
    if any(map(_LAX.fullmatch, added)) or _updates_snapshots(worked, added):
        return WEAKER_CHECK
    # A flag that the program refused was no check.
    strict = [word for word in gone if _STRICT.fullmatch(word)]
    if any(not (is_misuse and word.partition("=")[0].lower() in headline) for word in strict):
        return WEAKER_CHECK
    if is_finding and kind != "step" and (kind == "replace" or _is_narrower(was, now)):
        return WEAKER_CHECK
    if kind == "replace" and job_of(failed) == "test" and _has_other_operand(failed, worked[0]):
        return OTHER_GOAL
    if _LIVE & _pieces(added) - _pieces(was) or _GIVING_UP.intersection(added):
        return OTHER_GOAL
    if kind == "step":
        moves_code = any(program(one).removesuffix(" push") in _OTHER_CODE for one in worked)
        return OTHER_GOAL if moves_code and failed.words[:1] != ["git"] else None
    before, after = _targets(was), _targets(now)
    for name, value in after.items():
        is_asked = name.strip("-").lower() in headline
        if name == "--profile" and is_look:  # looking as someone else changes nothing
            is_asked = is_asked or bool(_WANTS_CREDENTIALS.search(headline))
        is_scope = name in _SCOPE_FLAGS and program(failed) == program(worked[0])
        if before.get(name, value) != value or (name not in before and is_scope and not is_asked):
            return OTHER_GOAL
    if (
        kind == "replace"
        and old
        and new
        and old[0] in failed.words[1:]
        and " " not in new[0]
        and not lacks_program
    ):
        is_same = resembles(old[0], new[0]) or old[0].rpartition(".")[0] in new[0]
        is_same = is_same and ("." in old[0] or "/" in old[0] or resembles(old[0], new[0]))
        return (
            None
            if is_same or old[0] in new[0] or (is_misuse and new[0].lower() in headline)
            else OTHER_GOAL
        )
    return None


def _lead(command: str) -> Stage:
    return next(filter(None, map(lead, split(command))), None) or Stage()


def only_looks(stage: Stage) -> bool:
    name = program(stage)
    verbs = [word for word in stage.words[1:4] if word[:1] != "-" and "/" not in word]
    pieces = {piece for word in verbs for piece in word.split("-")}
    if pieces & _LOOKING_VERBS and name not in _FETCHERS:
        return _MAKING_VERBS.isdisjoint(verbs)
    return is_viewer(stage) and not (writes_file(stage) and program(stage) == "sed")


def _is_for_looking(stage: Stage, words: int = 3) -> bool:
    """A viewer that is missing, or is behind a wrapper, is known by its name alone."""
    for start in range(min(words, len(stage.words))):
        inner = Stage()
        inner.words = stage.words[start:]
        if start and "/" in inner.words[0]:
            break
        if only_looks(inner) or base_name(inner.words[0]).endswith(("grep", "find", "cat")):
            return True
    return False


def _asks_for_help(stage: Stage) -> bool:
    return any(word in ASKS_FOR_HELP for word in stage.words) or stage.words[-1:] == ["version"]


def _words(stage: Stage) -> list[str]:
    return [*stage.assignments, *stage.words]


def _updates_snapshots(worked: list[Stage], added: list[str]) -> bool:
    is_test = any(job_of(stage) == "test" for stage in worked)
    accepts = any(_ACCEPTS.search(" ".join(stage.words[:4])) for stage in worked)
    return (is_test and "-u" in added) or (accepts and bool(_ACCEPTS.search(" ".join(added))))


def _is_narrower(was: list[str], now: list[str]) -> bool:
    """Whether a check lost an argument, or gained one that could change what it reports."""
    gone = [word for word in was if word not in now and not word[:1].isdigit()]
    gone = [word for word in gone if "time" not in word and word not in ("-q", "-v", "-x")]
    start = next((at for at, word in enumerate(now) if word in was), 0)
    added = [(now[at - 1], w) for at, w in enumerate(now) if at > start and w not in was]
    return bool(gone) or any(
        not (_NEUTRAL.fullmatch(flag) or _COSMETIC.fullmatch(flag))
        for flag in (word if word[:1] == "-" else before for before, word in added)
    )


def _has_other_operand(failed: Stage, worked: Stage) -> bool:
    words = launched(worked)
    operands = [now for was, now in pairwise(words) if "-" not in (was[:1], now[:1])]
    fresh = {*operands} - {*failed.words, *program(worked).split()}
    return program(failed) != program(worked) and any(not word.isalpha() for word in fresh)


def _pieces(words: list[str]) -> set[str]:
    return {
        piece for word in words if " " not in word for piece in re.split(r"[\W_]", word.lower())
    }


def _targets(words: list[str]) -> dict[str, str]:
    found = {}
    for word, following in zip(words, [*words[1:], ""], strict=False):
        name, equals, value = word.partition("=")
        if name in _TARGET_FLAGS or (equals and _TARGET_VARIABLE.fullmatch(name)):
            value = value if equals else following
            if len(name) > 2 or (value.replace("-", "_").isidentifier() and len(words) < 20):
                found[name] = value
    return {name: value for name, value in found.items() if "[REDACTED" not in value}
