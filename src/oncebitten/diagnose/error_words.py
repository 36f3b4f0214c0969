"""Judge a line by its words alone: is it source code, advice, or news of a failure?"""

from __future__ import annotations

_PUNCTUATION = str.maketrans(dict.fromkeys("!\"'`()[]{},.:;*=❌✗✘✖×-", " "))

_FAILURE = (
    "a an the and of in on at to for with by due was were is are has have had be been it some one "
    "or more there above below see details output log logs error errors fail fails failed failure "
    "failures fatal problem problems issue issues warning warnings occurred found detected "
    "encountered unknown unexpected something went wrong build command process script task job "
    "step run running execution compilation operation request test tests check checks exit exited "
    "exiting code status returned non zero child now not recoverable aborting aborted terminated "
    "finished completed previous s compile during while generated total"
)
_ABOUT_NOTHING = (
    "file directory path no such does exist cannot can t could open read access permission denied "
    "errno http invalid argument arguments input bad usage syntax stat assertionerror exception"
)
# A 400 or a 404 may be about anything; each of these has one usual cure.
_TELLING_STATUSES = ("401", "403", "429", "502", "503", "504")
_FAILURE_WORDS = frozenset(_FAILURE.split())
_EMPTY_WORDS = _FAILURE_WORDS.union(_ABOUT_NOTHING.split())
_CHILD_FAILED = (
    "exit code", "exit status", "exited with", "non-zero", "nonzero", "exited (", "command failed",
    "did not complete successfully", "did not run successfully", "exited-with-error",
)  # fmt: skip

MARKS = "❌✗✘✖×⨯⛔🚫💥"
TROUBLE = (
    "error", "fail", "fatal", "cannot", "can't", "could not", "couldn't", "unable", "invalid",
    "unknown", "unrecogni", "unexpected", "unsupported", "missing", "denied", "refus", "reject",
    "not found", "no such", "not exist", "n't exist", "illegal", "timed out", "timeout", "exceed",
    "forbidden", "unauthori", "not allowed", "not permitted", "expired", "abort", "conflict",
    "corrupt", "malformed", "mismatch", "exception", "too many", "too large", "too long", "bad ",
    "out of", "already", "must ", "require", "undefined", "unmatched", "unterminated", "violat",
    "incorrect", "insufficient", "unavailable", "unreachable", "locked", "wrong", "blocked",
    "exhausted", "limit", "err!", "expected", "ambiguous", "duplicate", "attempt to ", *MARKS,
)  # fmt: skip
NEGATIONS = (" not ", " no ", "n't ", " nothing ", " none ", " never ")
SYSTEM_ERRORS = (
    ": no such file or directory", ": permission denied", ": operation not permitted",
    ": read-only file system", ": no space left on device", ": is a directory", ": not a directory",
    ": file exists", ": directory not empty", ": connection refused", ": address already in use",
)  # fmt: skip
_WENT_WELL = (
    " 0 error", " 0 fail", " no error", " no issue", " no problem", "errors: 0", "failed: 0",
    "failures: 0", "failed=0", " (pass) ", " --- pass", " === ", " ✓", " ✔", " ✅", " passed ",
    " ok ", "\tpass\t", "[no test", " info ", " debug ", " no fixes", "already up", "satisfied",
    "retrying", "(ignored)", "continuing", "skipping",
)  # fmt: skip

_ADVICE = (
    "hint", "help", "note", "tip", "warn", "[warn", "npm warn", "npm notice", "info", "[info",
    "debug", "[debug", "deprecat", "⚠", "try ", "see ", "run ", "use ", "(use ", "please ",
    "for more", "did you mean", "to ", "if ", "you can", "you may", "make sure", "consider ",
    "a complete log", "usage:", "detail:", "= ", "i ", "ℹ",
)  # fmt: skip
_SOURCE_STARTS = (
    "//", "/*", "* ", "# ", "+", "- ", "at ", "File \"", "import ", "from ", "return ", "throw ",
    "raise ", "const ", "let ", "func ", "def ", "assert ", "except ", "}", "|", "$ ", "> ", '"',
)  # fmt: skip


def _words(text: str) -> list[str]:
    words = text.lower().translate(_PUNCTUATION).split()
    return [word for word in words if not word.isdigit() or word in _TELLING_STATUSES]


def only_reports_failure(message: str, *, named: bool = False) -> bool:
    """Whether a message says that something failed and not why, as wrappers do.

    Where the error is `named` by its class, plain words are no sign of that.
    """
    text = message.lower()
    for phrase in _CHILD_FAILED:
        before, found, after = text.partition(phrase)
        if found and (not before or ": " not in after.lstrip(": ")):
            return True
    return not named and _FAILURE_WORDS.issuperset(_words(text))


def says_little(template: str) -> bool:
    """Whether a template could stand for any number of causes."""
    return all(word in _EMPTY_WORDS or word.startswith("<") for word in _words(template))


def is_advice(line: str) -> bool:
    """Whether a line is a warning, a note or a suggestion, and so not the error."""
    text = line[:120].lower()
    return text.startswith(_ADVICE) or "warning:" in text or " warn " in text or "] warn" in text


def went_well(line: str) -> bool:
    """Whether a line is good news, or of a trouble that was got over."""
    text = f" {line[:300].lower()} "
    return any(map(text.__contains__, _WENT_WELL))


def without_place(line: str) -> str:
    """The message of `file:12: message`. In a search hit, no single space follows the number."""
    place, _, message = line.partition(": ")
    file, _, number = place.rpartition(":")
    is_number = number[:1].isdigit() and not number.strip("0123456789.-")
    is_place = is_number and "." in file and " " not in file
    return message if is_place and message[:1].strip() else line


def is_source(line: str) -> bool:
    """Whether a line looks like code, a diff, a commit, a stack frame or a search hit."""
    name, _, said = line.partition('": ')
    if name[:1] == '"' and said[:1].islower() and said.count(" ") > 2 and line[-1] != ",":
        return False  # as Go words an error, where JSON would have a value
    if line.startswith(_SOURCE_STARTS) or line.endswith((";", "{", ",", "=>")):
        return True
    first = line.split(maxsplit=1)[0]
    is_commit = len(first) >= 7 and not first.strip("0123456789abcdef")
    is_call = "(" in first[1:] and first[0].isalpha() and ":" not in first and line.endswith(")")
    if is_commit or is_call or (first.isdigit() and line[len(first) :].startswith("\t")):
        return True
    place = line.partition(" ")[0].replace("-", ":").split(":")
    is_hit = len(place) > 2 and any(part.isdigit() for part in place[1:-1]) and "." in line[:200]
    is_frame = line[:1].isdigit() and line.lstrip("0123456789 ").startswith(("|", "│"))
    return is_frame or is_hit or (place[0].isdigit() and len(place) == 2)
