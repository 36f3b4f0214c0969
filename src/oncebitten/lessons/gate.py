"""Judge whether a lesson is right for a failure: some rules, then a fitted model. Light."""

from __future__ import annotations

from oncebitten.core import weights
from oncebitten.diagnose import fit
from oncebitten.diagnose.words import command_words, is_blamed, word_overlap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from oncebitten.core.diagnosis import Diagnosis, Problem
    from oncebitten.core.failure import Failure
    from oncebitten.lessons.lesson import Lesson

#: A lesson is served if its chance of being right is at least this.
LEAST_CHANCE = 0.5
#: Errors that share less than the first are unrelated, and so are faults in code under the second.
_LEAST_LIKENESS, _CLOSE_LIKENESS = 0.4, 0.7
_COMMON_WEIGHT = 0.3
_MAX_WORDS = 24
#: An error of more words says what it is about, though no rule knows it.
_TELLING_LENGTH = 6
#: Among an error's subjects: the shell was left in a subfolder.
BELOW_ROOT = "/"
#: The shape of an error that a formatter mends.
UNFORMATTED = "unformatted"
#: Every tool words these in its own way. A checkout with nothing installed has the first two alike.
_SHAPES = {
    "missing-command": "missing",
    "missing-module": "missing",
    "missing-file": "no file",
    "format": UNFORMATTED,
}
_PUNCTUATION = str.maketrans(dict.fromkeys("!\"'`()[]{},.:;=/\\|*?", " "))


class FailedCall:
    """As much of a failure as it takes to choose advice. Redacted."""

    def __init__(
        self, problem: Problem, program: str, command: str, chain: str, output: str, cwd: str
    ) -> None:
        self.problem, self.program, self.output, self.cwd = problem, program, output, cwd
        #: The part that failed, and the whole command line.
        self.command, self.chain = command or chain, chain
        self.words = command_words(chain)
        self.own_words = self.words if self.command == chain else command_words(self.command)
        self._likenesses: dict[str, float] = {}
        self.signature = signature_of(problem, program)
        if self.is_below_root:
            self.signature["subjects"].insert(0, BELOW_ROOT)

    @property
    def is_below_root(self) -> bool:
        """Whether a missing path starts with the folder that the shell is in, as `web/a` in web."""
        if self.problem.cause != "usage" or self.chain.startswith("cd /"):
            return False
        cwd = self.cwd.replace("\\", "/").split("/")
        paths = [one.removeprefix("./").split("/") for one in self.problem.subjects]
        paths = [path for path in paths if path[0] and "/".join(path) in self.chain]
        return any(
            path[:depth] == cwd[-depth:]
            for path in paths
            for depth in range(1, min(len(path), len(cwd)) + 1)
        )

    def likeness(self, met: dict[str, Any]) -> float:
        """Of its error's words to a lesson's, from 0 to 1."""
        name = f"{met['fingerprint']} {met['shape']}"
        if name not in self._likenesses:
            was, now = set(met["words"]), set(self.signature["words"])
            shared = 2 * _mass(was & now) / (_mass(was) + _mass(now) or 1)
            self._likenesses[name] = max(shared, 0.8 * (met["shape"] == self.signature["shape"]))
        return self._likenesses[name]

    @property
    def is_shell(self) -> bool:
        """A call of another tool is written as `Name(…)`."""
        return not (self.program and self.chain.startswith(f"{self.program}("))

    @staticmethod
    def diagnosed(found: Diagnosis, cwd: str) -> FailedCall:
        assert found.problem
        part = found.failed_command or ""
        return FailedCall(found.problem, found.program, part, found.command, found.output, cwd)

    @staticmethod
    def stored(one: Failure) -> FailedCall:
        return FailedCall(
            one.problem, one.program, one.command, one.full_chain, one.output, one.cwd
        )


def error_words(problem: Problem) -> list[str]:
    """What an error says, without the parts that vary."""
    return words_in(f"{problem.error_class} {problem.template}")


def words_in(error: str) -> list[str]:
    text = error.translate(_PUNCTUATION)
    words = (word.lower() for word in text.split() if word[0] != "<" and len(word) < 40)
    return list(dict.fromkeys(word for word in words if word.strip("-")))[:_MAX_WORDS]


def telling_words(words: Sequence[str], most: int) -> list[str]:
    """Those by which like errors are looked up: the rare ones, and of those the longest."""
    return sorted(words, key=lambda word: (word in fit.COMMON_WORDS, -len(word)))[:most]


def signature_of(problem: Problem, program: str) -> dict[str, Any]:
    """What a lesson keeps of its error, to be compared with the next."""
    return {
        "fingerprint": problem.fingerprint,
        "words": error_words(problem),
        "shape": _shape(problem),
        "subjects": sorted({one.rstrip("/").rpartition("/")[2] for one in problem.subjects}),
        "program": program,
        "port": _port(problem),
    }


def why_not(lesson: Lesson, call: FailedCall) -> str | None:
    """The rule that keeps a lesson from this failure, if one does."""
    remedy, problem, words = lesson.remedy, call.problem, call.words
    if (remedy.lacks and words.issuperset(remedy.lacks)) or (
        remedy.kind == "flag"
        and remedy.old
        and remedy.new
        and f" {remedy.new[0]} " in f"{call.command} "
    ):
        return "the command does that already"
    if _is_way_back(lesson, call):
        return None
    if remedy.reported and remedy.sign:
        if remedy.sign == fit.UNPLACED:
            return "its report does not say which command it is for"
        if remedy.sign.startswith(fit.FOR_PORT) and (port := fit.port_sign(problem)):
            return None if port == remedy.sign else "it is for another service"
    # Which part of a chain failed can be misjudged, so the error's own word counts too.
    is_named = any(is_blamed(word, problem) for word in remedy.needs) or remedy.reported
    words = words if is_named else call.own_words
    if not is_for_other_program(lesson, call) and not all(
        w in words
        or (w.endswith("/") and f" {w}" in call.chain.replace('"', " ").replace("'", " "))
        for w in remedy.needs
    ):
        return "it is for another command"
    if remedy.kind == "step" and "--force" in call.command:
        return "the command forces its way, so the usual step may undo what it is for"
    if remedy.kind == "folder":
        if any(one[:1] in "/~" and one in call.command for one in problem.subjects):
            return "the path is the same from any folder"
        cwd = call.cwd.replace("\\", "/")
        if not remedy.folder:
            return "the shell is not in that folder"
        if cwd.endswith(f"/{remedy.folder}") or f"cd {remedy.folder} " in call.chain:
            return "the command does that already"
    if not (met := lesson.met):
        return None
    if met["port"] != call.signature["port"] and met["port"] and call.signature["port"]:
        return "it is for another service"
    is_same = met["fingerprint"] == problem.fingerprint
    is_shown = _is_shown(met, call)
    is_tied = met["tied_to"] or (remedy.kind == "step" and met["shape"] == "no file")
    if is_tied and _is_about_other(met, call.signature) and not (is_same or is_shown):
        return "it is for an error about something else"
    if not (is_same or is_shown) and call.likeness(met) < _LEAST_LIKENESS:
        return "its error is another"
    is_alike = is_same or is_shown or met["shape"] in (call.signature["shape"], UNFORMATTED)
    if problem.cause == "code" and not is_alike and call.likeness(met) < _CLOSE_LIKENESS:
        return "this is another fault in the code"
    is_formatter = met["shape"] == UNFORMATTED and "fix" not in " ".join(remedy.new)
    if is_formatter and "format" not in problem.tags and "format" not in call.output.lower():
        return "it runs a formatter, and this error is not about formatting"
    is_verbatim = len(met["words"]) > _TELLING_LENGTH and met["words"] == call.signature["words"]
    if problem.rule == "silent" or (
        problem.weak and met["program"] != call.program and not is_verbatim
    ):
        return "this error says too little to tell its cause"
    return None


def chance(lesson: Lesson, call: FailedCall, near: Sequence[Lesson]) -> float:
    if _is_way_back(lesson, call):
        return 1.0
    return weights.chance(weights.GATE, features(lesson, call, near))


def features(lesson: Lesson, call: FailedCall, near: Sequence[Lesson]) -> dict[str, float]:
    """`near` are all the lessons that were found for the failure, this one among them."""
    remedy, met, now, problem = lesson.remedy, lesson.met, call.signature, call.problem
    alike = [one for one in near if one.met and call.likeness(one.met) >= 2 * _LEAST_LIKENESS]
    agreeing = sessions_of(lesson, alike)
    rivals = sum(one.worked for one in alike if one.remedy.key != remedy.key)
    is_shown = _is_shown(met, call)
    is_other = _is_about_other(met, now) and not is_shown
    is_named = any(is_blamed(word, problem) for one in remedy.old for word in one.split())
    is_same_tool = met["program"].partition(" ")[0] == call.program.partition(" ")[0]
    # It prepares or starts the program, so it may mend an error about something else too.
    is_general = is_other and not met["tied_to"] and remedy.kind != "flag"
    worth = min(max(remedy.worth or 0, 0.02), 0.98)
    return {
        # Each session that it worked in multiplies the odds, and each vain try divides them.
        "worth": _log(worth / (1 - worth) * agreeing / (1 + lesson.tried - lesson.worked)),
        "shown": is_shown,
        "same fingerprint": met["fingerprint"] == problem.fingerprint,
        "like error": call.likeness(met),
        "same shape": met["shape"] == now["shape"],
        "same subject": is_shown or (bool(now["subjects"]) and not is_other),
        "other subject": is_other,
        "same program": met["program"] == call.program,
        "same tool": is_same_tool,
        "like command": word_overlap(remedy.failed[:400], call.command[:400]),
        "named": is_named,
        "rivals": _log(1 + rivals) - _log(agreeing),
        "fixed otherwise": met.get("others", 0) / (met.get("others", 0) + agreeing),
        "weak": problem.weak,
        "in code": problem.cause == "code",
        "misuse": problem.cause == "usage",
        "formats": met["shape"] == now["shape"] == UNFORMATTED and remedy.kind == "step",
        "general": is_general and met["shape"] == now["shape"] and is_same_tool,
        "a step": remedy.kind == "step",
        "exact": met["fingerprint"] == problem.fingerprint and not (problem.weak or is_other),
    }


def sessions_of(lesson: Lesson, near: Sequence[Lesson]) -> int:
    """In how many sessions this very fix has worked, for its error or for one like it."""
    same = [one for one in near if one.remedy.key == lesson.remedy.key and one.met]
    named = {name for one in (lesson, *same) for name in one.met.get("sessions", ())}
    return max(lesson.worked, len(named), 1)


def is_for_other_program(lesson: Lesson, call: FailedCall) -> bool:
    """Whether it is a prefix that cured this very error for another program."""
    is_same = lesson.met.get("fingerprint") == call.problem.fingerprint and not call.problem.weak
    is_wrap = lesson.remedy.kind == "wrap" and not call.own_words.issuperset(lesson.remedy.needs)
    return is_same and is_wrap and not any(is_blamed(w, call.problem) for w in lesson.remedy.needs)


def _shape(problem: Problem) -> str:
    shape = next((_SHAPES[tag] for tag in problem.tags if tag in _SHAPES), problem.shape)
    is_path = any(subject.startswith((".", "/")) for subject in problem.subjects)
    return "no file" if shape == "missing" and is_path else shape


def _is_way_back(lesson: Lesson, call: FailedCall) -> bool:
    """The shell is plainly in the wrong folder, and this says so, whichever program has failed."""
    remedy = lesson.remedy
    is_it = remedy.kind == "folder" and (
        remedy.folder == "." or (not remedy.folder and call.program == "cd")
    )
    return is_it and BELOW_ROOT in call.signature["subjects"]


def _is_shown(met: dict[str, Any], call: FailedCall) -> bool:
    """Whether the output names a path that the lesson's step acts on."""
    return any("/" in word[1:-1] and word in call.output for word in met["tied_to"])


def _is_about_other(met: dict[str, Any], now: dict[str, Any]) -> bool:
    return bool(met["subjects"] or now["subjects"]) and {*met["subjects"]}.isdisjoint(
        now["subjects"]
    )


def _mass(words: set[str]) -> float:
    return len(words) - (1 - _COMMON_WEIGHT) * len(words & fit.COMMON_WORDS)


def _port(problem: Problem) -> str:
    """That which could not be reached. A fingerprint masks it."""
    if "<PORT>" not in problem.template or "connection" not in problem.tags:
        return ""
    words = problem.headline.replace(":", " port ").translate(_PUNCTUATION).split()
    ports = [words[at] for at in range(1, len(words)) if words[at - 1] == "port"]
    return next(
        (one for one in ports[::-1] if one.isdigit() and len(one) < 6 and 9 < int(one) < 32768), ""
    )


def _log(number: float) -> float:
    """The natural one, to four places or so. Importing `math` would cost more than the rest."""
    return float(1e6 * (number**1e-6 - 1))
