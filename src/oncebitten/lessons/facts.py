"""Word a lesson as a standing fact, for an agent that has no failure before it.

A briefing reaches the model with more authority than a tool's output has, and anyone can write an
error message. So an error is quoted only as far as its words can't spell an order.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from oncebitten.causes.cause import SHELL
from oncebitten.causes.match import named
from oncebitten.core.programs import launched
from oncebitten.core.programs import program as program_of
from oncebitten.core.remedy import Remedy
from oncebitten.core.shell import split
from oncebitten.core.variables import without_placeholders
from oncebitten.fixes.approval import quotes_a_sentence
from oncebitten.fixes.wording import is_plain as is_plain_word

_MAX_COMMAND_CHARS = 70
_MAX_SYMPTOM_CHARS = 300
#: A path or a file's name, but not a scoped package's.
FILE = re.compile(r"(?!['\"]?@)\S*(?:/|\.[a-z]{1,5}\b)\S*")
#: Where an error was. A file that a verb acts on is part of the sentence, and stays.
_PLACE = re.compile(
    rf"(?: (?:at|for|from|in|of) |(?<=: )|^)({FILE.pattern})(?:(?<=:)|$)|^({FILE.pattern}) "
)
#: A date, a long id or a temporary folder: some one session's.
ONE_OFF = re.compile(
    r"\d{4}-?\d\d-?\d\d|(?<![a-z])(?=[a-f]*\d)[\da-f]{7,}(?![a-z])|worktrees/"
    r"|(?<![\w.}])/(?:private/)?(?:tmp|var/folders)/"
)
_SHELLS_PREFIX = re.compile(f"^{SHELL}")
_MAX_WORDS = 14
_MAX_CHARS = 100
#: With no more strange words than this, a line has no room for an order.
_MAX_STRANGE_WORDS = 2
_WORD = re.compile(r"[^\W_]+")
_CODE = re.compile(r"[A-Z][A-Za-z]{1,24}(?:Error|Exception)|E[A-Z]{3,11}|[A-Z]{0,3}\d{1,5}")
_MODULES = re.compile(r"^(?:\w{1,30}\.){1,6}(?=[A-Z]\w{1,40}:)")
_CLAUSE_END = re.compile(r"(?<=[:;.]) ")
_PLAIN = re.compile(r"[\w'\"`:;,.()\[\]/@=+!?*#%-]{1,60}")
#: What errors are made of. No order can be spelled with these.
_LISTED = """
a access address allowed already an and api argument arguments assertion at attempt attribute auth
authentication bad been binary branch broken build busy by cache called can cannot certificate
changes character class closed code column command compile config conflict connect connection
constraint container content corrupt could credentials daemon database deadline defined denied
dependencies dependency deprecated device directory disk does doesn empty entry environment err
error errors exceeded exist exists exit expected expired export extension failed failure fatal
field fields file files find flag following for forbidden format formatter found from full function
has have host http id identifier illegal image import in index installed integer invalid is key
left limit load lock locked login long many match matches memory method mismatch missing module
name named no not null number object of on operand operation option or origin out package packages
panic parameter parse password path permission permitted pod pods port position printed properties
property rate read reading reference refs refused rejected relation remote repository request
requests required reset resolve resolved resource resources response role row schema scope script
server service session skill socket space status string subcommand such supported syntax t table
target test tests text the timed timeout to token too type unable unauthorized unavailable
undefined unexpected unique unknown unreachable unrecognized unresolved unsupported use user valid
validation value values variable version violates was while with would
compiler executable header library linker rule toolchain
"""
_VOCABULARY = frozenset(_LISTED.split())


def when_of(remedy: Remedy, program: str, symptom: str, command: str = "") -> str:
    """The sentence before the fix. A known cause needs none. `command` is one that failed."""
    if remedy.kind == "known":
        return ""
    # Without the shell's line number, or the file that the error happened to be in.
    symptom = _SHELLS_PREFIX.sub("", symptom[:_MAX_SYMPTOM_CHARS])
    symptom = _PLACE.sub(lambda place: _unless_advised(place, remedy.advice), symptom)
    error = quoted_error(ONE_OFF.sub("", symptom), [remedy.advice, remedy.failed, command])
    # With no error to say when, only the whole command does.
    forms = _as_typed(remedy, program)[bool(error) :]
    subject = next((f"`{one}`" for one in forms if _is_plain(one)), "A command")
    # In a code span, no `@` imports a file into a client's instructions.
    when = f"{subject} can fail here with `{error}`." if error else f"{subject} can fail here."
    return f"{when} Fix:" if remedy.kind == "text" else when  # which may be a bare command


def _unless_advised(place: re.Match[str], advice: str) -> str:
    if (place[1] or place[2]) in advice:
        return place[0]
    return ":" if place[0].startswith(" ") and place[0].endswith(":") else ""


def _as_typed(remedy: Remedy, program: str) -> list[str]:
    """The command that failed, then its program with its launcher, then the program alone."""
    stages = (stage for part in split(remedy.failed) for stage in part.leaves())
    stage = next((one for one in stages if program_of(one) == program), None)
    if stage is None:
        return ["", program]
    launcher = stage.words[: len(stage.words) - len(launched(stage))]
    flags = [
        word for word in stage.words[len(launcher) :] if word[:2] == "--" and word[2:].isalpha()
    ]
    # A check and its repair may be one program, and differ only in flags.
    is_same = remedy.kind == "step" and set(program.split()) <= set(remedy.new[0].split())
    is_plain = len(launcher) <= 2 and all(word.strip("-").isalnum() for word in launcher)
    is_general = all(is_plain_word(word) and word[0] not in "/~$" for word in stage.words)
    is_general = is_general and remedy.kind in ("flag", "variable")
    whole = " ".join(stage.words) if is_general and not ONE_OFF.search(stage.text) else ""
    return [whole, " ".join([*launcher * is_plain, program, *flags[-1:] * is_same]), program]


def _is_plain(command: str) -> bool:
    is_short = 0 < len(command) <= _MAX_COMMAND_CHARS and "`" not in command
    return is_short and not quotes_a_sentence(Remedy(key="", advice=command))


def fix_of(remedy: Remedy) -> str:
    """Empty for a known cause that nobody could act on beforehand."""
    cause = named(remedy.cause) if remedy.kind == "known" else None
    return cause.fact if cause else without_placeholders(remedy.advice)


# Name an error to an agent without handing it prose from an output, which anyone may write.


def quoted_error(headline: str, own_texts: Iterable[str] = ()) -> str:
    """Its longest run of clauses whose words are errors' own, or those of `own_texts`."""
    known = {word.lower() for text in own_texts for word in _WORD.findall(text)}
    clauses = _CLAUSE_END.split(_MODULES.sub("", headline[:1000]))[:_MAX_WORDS]
    pieces = [[_without_folders(piece, known) for piece in one.split()] for one in clauses]
    runs = (
        [piece for clause in pieces[start:end] for piece in clause]
        for start in range(len(pieces))
        for end in range(start + 1, len(pieces) + 1)
    )
    best = max((run for run in runs if _is_harmless(run, known)), key=len, default=[])
    text = " ".join(best).rstrip(":;,.").replace('"', "'").replace("`", "'")
    is_telling = len(_WORD.findall(text)) > 1 or bool(_CODE.fullmatch(text))
    return text if is_telling and not text[0].isdigit() else ""


def _is_harmless(pieces: list[str], known: set[str]) -> bool:
    text = " ".join(pieces)
    if len(pieces) > _MAX_WORDS or len(text) > _MAX_CHARS or not all(map(_PLAIN.fullmatch, pieces)):
        return False
    strange = [word for word in _WORD.findall(text) if not _is_known(word, known)]
    return len(strange) <= _MAX_STRANGE_WORDS and all(map(_is_one_word, strange))


def _without_folders(piece: str, known: set[str]) -> str:
    is_own = piece.lstrip("'\"(")[:1] != "/" and known.issuperset(_WORD.findall(piece.lower()))
    if piece.count("/") < 2 or "://" in piece or is_own:
        return piece
    return piece[: piece.startswith(("'", '"', "("))] + piece.rpartition("/")[2]


def _is_known(word: str, known: set[str]) -> bool:
    return word.lower() in _VOCABULARY or word.lower() in known or bool(_CODE.fullmatch(word))


def _is_one_word(word: str) -> bool:
    return word.isascii() and len(word) <= 16
