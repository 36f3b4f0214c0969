"""Tell from the output which part of a chain failed. Where it can't be told, say so."""

from __future__ import annotations

from oncebitten.core.programs import base_name, does_work, launched, lead, signs_errors

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.core.shell import Part, Stage

_PYTHON = ("Traceback (most recent call last)", "SyntaxError: ")
_NODE = ("\n    at ", "Node.js v")
_C = (": error: ", "undefined reference")
#: Text by which a program is known when it does not give its name.
_SIGNATURES = {
    "bundle": ("Gemfile", "Bundler::"),
    "cargo": ("error[E", "could not compile"),
    "cc": _C,
    "clang": _C,
    "g++": _C,
    "gcc": _C,
    "git": ("fatal: ", "hint: ", "error: pathspec", "CONFLICT (", "nothing to commit"),
    "go": (".go:", "--- FAIL", "FAIL\t"),
    "java": ("Exception in thread",),
    "javac": (".java:",),
    "jq": ("parse error: ",),
    "node": _NODE,
    "pytest": ("= FAILURES =", "= ERRORS =", "short test summary", "no tests ran"),
    "python": _PYTHON,
    "python3": _PYTHON,
    "ruby": (".rb:",),
    "ruff": ("Found ", "Would reformat"),
    "sqlite3": ("in prepare, ", "Parse error"),
    "tsc": ("error TS",),
}
_MESSAGE_FLAGS = ("-m", "-am", "-qm", "--message", "--title", "--body")
_PLAIN_WORDS = ("just", "make", "node", "patch", "task")
_SHELLS = ("bash", "dash", "fish", "sh", "zsh", "(eval)")
_PUNCTUATION = str.maketrans(dict.fromkeys("\"'`‘’“”()[]{}<>,;=", " "))


def status_candidates(parts: list[Part]) -> list[int]:
    """Indexes of the parts whose status can have become that of the whole command."""
    found: list[int] = []
    stops_on_error = False
    list_start = 0
    for index, part in enumerate(parts):
        if part.joiner == "||":
            while found and found[-1] >= list_start:
                found.pop()
        elif part.joiner == ";":
            list_start = index
            found = found if stops_on_error else []
        found.append(index)
        words = part.stages[0].words
        if words[:1] == ["set"]:
            stops_on_error |= "errexit" in words or any(w[:1] == "-" and "e" in w for w in words)
    return found


def failing_part(parts: list[Part], among: list[int], output: str, headline: str) -> int | None:
    """The index of the part that printed `headline`, out of those in `among`."""
    if len(among) > 1:
        among = _between_markers(parts, among, output)
    if len(among) <= 1:
        return among[0] if among else None
    if not is_from_shell(headline):
        among = [index for index in among if not _asks_version(parts[index])] or among
    evidence = _Evidence(output, headline)
    scores = {
        index: max(map(evidence.score, parts[index].leaves(substituted=True)), default=(0, 0))
        for index in among
    }
    best = max(sum(score) for score in scores.values())
    leaders = [index for index in among if sum(scores[index]) == best]
    if len(leaders) > 1 and any(scores[index][1] for index in leaders):
        return leaders[-1]  # each is named, so each ran; a chain stops at the one that fails
    if len(leaders) > 1 and output.strip():
        leaders = [index for index in leaders if not _would_name_itself(parts[index])]
    return leaders[0] if len(leaders) == 1 else None


def failing_stage(part: Part, headline: str) -> Stage | None:
    """The command of a pipeline or loop that gave its name to the error, else the main one."""
    who = speaker(headline)
    for stage in part.leaves(substituted=True):
        if stage.words and base_name(launched(stage)[0]) == who:
            return stage
    return lead(part)


def speaker(line: str) -> str:
    """The name with which a line of output starts: `cd` in "bash: line 1: cd: x: No such file"."""
    fields = [field.strip() for field in line.split(":", 4)]
    if len(fields) < 2:
        return ""
    if base_name(fields[0]) not in _SHELLS:
        return base_name(fields[0].partition(" (")[0].partition("[")[0])
    for field in fields[1:-1]:
        if not field.removeprefix("line ").isdigit() and field not in ("-c", "eval"):
            # zsh puts the reason first and the name last.
            return base_name(fields[-1] if " " in field else field)
    return fields[0]


def is_from_shell(line: str) -> bool:
    """Whether a line starts as a shell's own complaint does."""
    return base_name(line.partition(":")[0]) in _SHELLS


class _Evidence:
    def __init__(self, output: str, headline: str) -> None:
        self.output = output
        self.lower_output = output.lower()
        self.headline_speaker = speaker(headline)
        self.speakers = {speaker(line) for line in output.split("\n")}
        self.headline_words = _words(headline)
        self.words = _words(output)
        prose = " ".join(word for word in headline.lower().split() if "/" not in word)
        self.headline_names = _words(prose.replace("_", " ").replace(".", " "))

    def score(self, stage: Stage) -> tuple[int, int]:
        """How far the output sounds like this program, and how far it names these arguments."""
        words = launched(stage)
        name = base_name(words[0]) if words else ""
        voice = 0
        if name and name == self.headline_speaker:
            voice = 8
        elif name and (name in self.speakers or f"{name} err" in self.lower_output):
            voice = 5
        elif any(sign in self.output for sign in _SIGNATURES.get(name, ())):
            voice = 4
        elif name in self.headline_names and name not in _PLAIN_WORDS and does_work(stage):
            voice = 3
        targets = [target for _, target in stage.redirects if "/" in target or "." in target]
        if any(base_name(target) == self.headline_speaker for target in targets):
            voice = 8
        if not voice and signs_errors(stage) and name not in ("source", "."):
            return 0, 0
        # A commit message speaks of the very files that the other parts handle.
        given = [word for at, word in enumerate(words[1:]) if words[at] not in _MESSAGE_FLAGS]
        arguments = _words(" ".join([*given, stage.heredoc]))
        is_blamed = bool(arguments & self.headline_words) or any(
            word.partition("/")[0] in self.headline_words for word in given
        )
        named = 3 * is_blamed + min(2, len(arguments & self.words))
        return voice, named


def _words(text: str) -> set[str]:
    found = set()
    for word in text.translate(_PUNCTUATION).split():
        word = word.strip(":.")
        found.add(word)
        found.add(word.partition(":")[0].rpartition("/")[2])
    return {word for word in found if len(word) > 2}


def _between_markers(parts: list[Part], among: list[int], output: str) -> list[int]:
    """Narrow by `echo`: in a chain of `&&`, one that printed ran, and one that didn't, didn't."""
    lines = {line.strip() for line in output.split("\n")}
    markers = []
    for index in among:
        text = _echoed(parts[index])
        if text and parts[index].joiner == "&&" and text not in lines:
            among = [earlier for earlier in among if earlier < index]
            break
        if text:
            markers.append(index)
    last, printed = max(markers, default=-1), set(markers)
    # A pipeline before the marker may have failed unseen.
    return [
        index
        for index in among
        if index > last or (index not in printed and not _status_was_checked(parts, index))
    ]


def _echoed(part: Part) -> str:
    """What a part is sure to print, if it is a plain `echo`."""
    stage = part.stages[0]
    if len(part.stages) > 1 or stage.words[:1] != ["echo"] or stage.redirects:
        return ""
    text = " ".join(stage.words[1:]).strip()
    return "" if not text or "$" in text or "\\" in text or stage.words[1] in ("-e", "-n") else text


def _asks_version(part: Part) -> bool:
    """A program that is there at all can tell its version."""
    return part.stages[0].words[1:] in (["--version"], ["-version"], ["version"])


def _status_was_checked(parts: list[Part], index: int) -> bool:
    return len(parts[index].stages) == 1 and parts[index + 1].joiner == "&&"


def _would_name_itself(part: Part) -> bool:
    return all(not stage.words or signs_errors(stage) for stage in part.leaves(substituted=True))
