"""A secret that a sentence gives near its name: "the API key … is not valid"."""

from __future__ import annotations

from oncebitten.redact.characters import LETTERS, QUOTES, TOKEN, line_after, line_before
from oncebitten.redact.harmless import explains, is_path, is_stand_in
from oncebitten.redact.languages import without_message
from oncebitten.redact.names import CERTAIN, WEAK, words_of
from oncebitten.redact.randomness import is_hex, looks_generated

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.redact.rules.named import Mention
    from oncebitten.redact.scan import Scan, Span

_WORDS_AFTER = 5
_MAX_REACH_CHARS = 100
_WRAPPING = QUOTES + "\\()[]{}<>,;:.‘’“”"
_LINKS = ("is", "was", "to", "be", "of", "as", "provided", "given", "used", "now", "set", "-", "=")
# What follows one of these is the name of something else.
_OTHER_THINGS = (
    "id commit request trace sha hash digest session job run fingerprint checksum user account "
    "project tenant client app application org version at in from on"
)


def find(scan: Scan, mentions: list[Mention]) -> list[Span]:
    spans = []
    for mention in mentions:
        is_prose = len(mention.name.split()) > 1 or mention.name.isalpha()
        if mention.strength > WEAK or (
            mention.name.lower() == "key" and _is_about_access(scan, mention)
        ):
            bounds = _following(scan.text, mention, is_prose=is_prose)
            bounds = bounds or (_preceding(scan.text, mention) if is_prose else None)
            bounds = bounds and without_message(scan.text, *bounds)
            if bounds := bounds or _quoted_nearby(scan.text, mention):
                spans.append((*bounds, mention.kind))
    return spans


def _is_about_access(scan: Scan, mention: Mention) -> bool:
    """Caches, maps and package signers have keys too."""
    previous = line_before(scan.lower, mention.start).split()[-1:]
    return previous in (["invalid"], ["using"], ["with"], ["my"], ["your"], ["the"], ["bad"])


def _following(text: str, mention: Mention, *, is_prose: bool) -> tuple[int, int] | None:
    line = line_after(text, mention.end)
    if not line.lstrip(QUOTES + ":")[:1].isspace():
        return None
    at, passed = 0, ["", ""]
    for word in line.split(None, _WORDS_AFTER + 1)[: _WORDS_AFTER + 1]:
        at = line.find(word, at)
        core = word.strip(_WRAPPING)
        start = mention.end + at + word.find(core)
        if at > _MAX_REACH_CHARS:
            break
        is_other = _names_another_thing(passed[-1])
        if _is_token(core) and not is_other and not (is_hex(core) and "for" in passed[-2:]):
            return start, start + len(core)
        user, _, password = core.partition(":")
        if mention.kind == "credential" and user.isidentifier() and _is_password(password):
            return start + len(user) + 1, start + len(core)
        is_quoted_next = word[0] in QUOTES and not passed[-1]
        # The name of a secret in a store is in lower case.
        if (
            mention.kind == "secret"
            and is_quoted_next
            and not core.islower()
            and _is_password(core)
        ):
            return start, start + len(core)
        if is_prose and mention.kind == "password" and mention.strength == CERTAIN:
            is_linked = all(w.rstrip(":") in _LINKS for w in passed if w.strip(":")) or (
                "for" in passed and (passed[-1] in ("is", "to") or passed[-1].endswith(":"))
            )
            if is_linked and word[0] in QUOTES and (end := line.find(word[0], at + 1)) > 0:
                quoted = line[at + 1 : end]
                is_secret = quoted[:1].isalnum() or _is_password(quoted)
                if is_secret and not explains(quoted) and not is_stand_in(quoted):
                    return mention.end + at + 1, mention.end + end
            elif is_linked and (_is_password(core) or _is_stated(passed[-1], line[at:])):
                return start, start + len(core)
        if word.endswith((".", ";")) or word in ("&&", "|", "||"):
            break
        at += len(word)
        passed.append(word.lower())
    return None


def _preceding(text: str, mention: Mention) -> tuple[int, int] | None:
    """As in "'…' is not a valid token" and "use … as the password"."""
    line = line_before(text, mention.start)[-300:]
    for link in (
        " is not a valid ",
        " is an invalid ",
        " as the ",
        " as your ",
        " is the ",
        " is my ",
    ):
        if line.endswith(link):
            head = line[: -len(link)].rstrip(_WRAPPING)
            core = head.rpartition(" ")[2].lstrip(_WRAPPING)
            if _is_token(core) or (mention.kind == "password" and _is_password(core)):
                end = mention.start - len(line) + len(head)
                return end - len(core), end
    return None


def _quoted_nearby(text: str, mention: Mention) -> tuple[int, int] | None:
    """As in "Invalid value '…' for --api-key", and in a failed assertion."""
    if mention.strength < CERTAIN and mention.kind != "credential":
        return None
    before = line_before(text, mention.start)[-_MAX_REACH_CHARS:]
    nearby = before + line_after(text, mention.start)[:_MAX_REACH_CHARS]
    pieces = nearby.replace('"', "'").split("'")
    at = mention.start - len(before)
    for previous, piece in zip(["", *pieces], pieces[:-1], strict=False):
        # In JSON the neighbours are other fields, which have names of their own.
        is_field = previous.strip() == ":" or _names_another_thing(previous)
        if previous and not is_field and len(piece) >= 32 and _is_token(piece):
            return at, at + len(piece)
        at += len(piece) + 1
    return None


def _names_another_thing(text: str) -> bool:
    return any(word in _OTHER_THINGS.split() for word in words_of(text)[-1:])


def _is_token(word: str) -> bool:
    is_file = "." in word[-6:] and word.rpartition(".")[2].isalpha()
    is_field = "=" in word.rstrip("=")
    return not (
        word.strip(TOKEN + ".~*|") or is_file or is_field or is_path(word)
    ) and looks_generated(word)


def _is_stated(link: str, rest: str) -> bool:
    """Whether "the password is" ends in one word that can't be describing it."""
    word = rest.partition(" and ")[0].partition(",")[0].partition(". ")[0].rstrip(".")
    is_adjective = word.endswith(("ed", "ing", "ble", "ive", "ent", "ant", "al", "y", "ure", "ere"))
    return (
        link == "is" and len(word) >= 8 and word.isalpha() and not (is_adjective or explains(word))
    )


def _is_password(word: str) -> bool:
    """Letters with digits or symbols, in no form that a sentence would hold."""
    if len(word) < 6 or is_path(word) or is_stand_in(word) or "://" in word or word[0] == "-":
        return False
    name = word.partition("=")[0]
    if explains(word) or (name != word and name.isidentifier() and name.islower()):
        return False
    if word.isalpha() or not word.strip(LETTERS + "-_/.'’=()*`?:"):
        return looks_generated(word, 10)
    return any(map(str.isalpha, word)) or word.isdigit()
