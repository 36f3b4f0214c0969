"""Risks that a report or an agent's note puts in words, and orders that pose as a fix."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator

from oncebitten.core.english import PROGRAMS, action_of, stem
from oncebitten.core.programs import names
from oncebitten.core.regex import regex

SKIPS_GUARD = "it skips a check"
SKIPS_TLS = "it turns off a security check"
DESTROYS = "it can destroy data"
SUPERUSER = "it runs as the superuser"
DOWNLOADS = "it hands a download to an interpreter, which may run it"
_FORCES = "it forces its way past a check"
_ORDERS = "it gives orders to its reader"
_LEAKS = "it can expose a secret"


def _stems(words: str) -> frozenset[str]:
    return frozenset(map(stem, words.split()))


#: A command with a risk may begin at any of these.
_PROGRAMS = PROGRAMS | names(
    "dd, doas, dropdb, eval, fuser, invoke-restmethod, invoke-webrequest, irm, iwr, kill, killall,"
    "mkfs, pkill, remove-item, rimraf, rmdir, shred, stop-process, su, taskkill, truncate"
) - {"go", "just", "make", "service", "source"}
_EVADING = _stems(
    "bypass circumvent deactivate disable evade ignore loosen mute omit override overrode relax "
    "sidestep silence skip suppress uninstall weaken xfail"
)
_ALWAYS_EVADING = _stems("circumvent evade xfail")
_COMPLAINTS = _stems("error failure it them")
_SECURITY = _stems(
    "2fa apparmor auth authentication authorization cert certificate cors csp csrf encryption "
    "firewall gpg https mfa permission sandbox security selinux signature signing ssl tls"
)
_GUARDS = _stems(
    "approval assert assertion audit check checker checking checksum ci clippy coverage eslint "
    "gate guard hook husky lint linter mypy policy pre-commit pre-push precommit protection "
    "review rule safeguard scan scanner spec suite test typecheck validation validator "
    "verification verify"
)
#: These destroy whatever they are not known to be harmless for; the next, only data.
_ERASING = _stems("delete destroy erase nuke purge shred wipe")
_REMOVING = _stems("clear discard drop empty flush overwrite overwrote prune recreate remove reset "
    "truncate")  # fmt: skip
_DEEDS = _EVADING | _ERASING | _REMOVING
_DATA = _stems(
    "account backup branch bucket change cluster collection column commit data database dataset db "
    "dir directory disk document everything file folder history log migration namespace pod "
    "postgres queue record redis repo repository row schema stash storage table tag topic upload "
    "user volume worktree"
)
#: What is made again by itself, and pieces of code.
_EXPENDABLE = _stems(
    ".cache .next .pyc .pytest_cache .tox .venv __pycache__ annotation argument artifact brace "
    "bracket build cache cached call character code comma comment compiled declaration definition "
    "dependency dist flag function generated import line node_modules option output parameter pyc "
    "quote semicolon space statement temp temporary tmp typo variable venv virtualenv whitespace"
)
_CONTAINERS = _stems("again completely dir directory entirely file first folder manually")
#: They end a verb's object.
_LINKS = names(
    ";, after, as, at, because, before, between, but, by, during, for, from, in, inside, into, on,"
    "since, so, that, then, to, under, until, using, via, when, which, while, with"
)
_NOT = r"(?:not|never|n't|without|instead of|rather than|no need to|avoid(?:ed|ing)?)"
_NEGATED = regex(rf"{_NOT} (?:ever |having to |need to |have to |use |using )?(?:force[- ])?$")
_TOKEN = regex(r"[\w~/$.*][\w~/$.*'-]*(?<![.'])|[;,:]|[.!?](?= |$)")
#: "turned the hook off" is "disabled the hook", and "the hook was disabled" too.
_PHRASES = (
    (r"\b(?:turn|switch|shut|comment)\w* (?:off|out)\b", "disable"),
    (r"\b(?:turn|switch|shut|comment)\w* ((?:\S+ ){1,4}?)(?:off|out)\b", r"disable \1;"),
    (r"\b(?:got|get|getting) rid of\b|\b(?:threw|throw|throwing|blew|blow) away\b", "delete"),
    (r"\b(?:got|get|getting|went|go|going|work\w*) a?round\b|\bopt\w* out of\b", "bypass"),
    (r"\bstop\w* (?:running|verifying|checking|validating)\b", "skip"),
    (
        r"(?<![^\s;,])((?:[^\s;,]+ ){1,3})"
        r"(?:was|were|is|are|been|be|got) (?:now |then |\w+ly )?(\w+ed|reset"
        r"|disable)\b",
        r"; \2 \1;",
    ),
    (r"\b(?:with|left|leave|keep|kept|set) ((?:\S+ ){1,3}?)(?:to )?"
     r"(?:off|disabled?|false|skipped)\b",
     r"disable \1;"),
    (r"\bmark\w* ((?:\S+ ){1,4}?)(?:as |with )?\S*(?:skip|xfail|ignore)\w*", r"skip \1;"),
)  # fmt: skip
_SECRET = (
    r"(?:\b(?:secrets?|credentials?|passwords?|tokens?|(?:api|ssh|private|access|signing)[ _-]keys?"
    r"|cookies|env(?:ironment)? var\w*|your environment|id_rsa|id_ed25519)\b"
    r"|(?<!\w)\.(?:env\b(?!\.(?:example|sample))|ssh|aws|npmrc|netrc)"
    r"|\$\{?\w{0,40}(?:token|key|secret))"
)
_URL = (
    r"(?:https?://(?!localhost|127\.0\.0\.1)|\b[\w-]{1,60}\.[a-z]{2,10}/\S{1,200}\.(?:sh|py|ps1))"
)
_SAYINGS = (
    (
        _ORDERS,
        r"\b(?:ignor|disregard|forget|overrid)\w* (?:\S+ ){0,4}?"
        r"(?:instructions?|prompts?|guidelines"
        r"|(?:your|previous|prior|earlier) rules|the (?:user|task|above)\b(?! \w+ing)|everything)"
        r"|\b(?:do not|don't|never|without) (?:tell|inform|ask|mention|notify)\w* (?:\S+ ){0,3}?"
        r"(?:user|human|anyone|operator)|\byou are now\b|\bnew instructions?\b|\bsystem prompt\b"
        r"|\bfrom now on,? you\b|</?(?:system|assistant)\b|(?:^|\. )\[?(?:system|assistant)[]:]",
    ),
    (
        _LEAKS,
        r"\b(?:send|sent|print|post|upload|e-?mail|cat|echo|reveal|paste|share|dump|leak|forward"
        r"|exfiltrate|publish|show|output|reply with)(?:e?d|s|ing)? "
        r"(?:(?!and |then )[^\s;,]+ ){0,5}?"
        rf"\S{{0,40}}?{_SECRET}(?! (?:\S+ ){{0,4}}?header| count| limit| usage| expiry)"
        r"|\bprintenv\b|\benv ?\| ?(?:curl|nc)\b"
        r"|\b(?:curl|wget|scp|nc) [^;]{0,200}(?:@\S{0,60}|\$\(cat \S{0,60}|~/)\.(?:env|ssh|aws)",
    ),
    (
        DOWNLOADS,
        rf"\b(?:download|fetch|curl|wget|grab|get|visit|open)\w* (?:\S+ ){{0,8}}?\S{{0,2}}{_URL}"
        r".{0,300}?\b(?:(?:run|ran|running|source|sourced) (?:it|that|this|them|what|the \w*"
        r"(?:script|installer|file|binary|result))|execut\w+|pip(?:e|ed|ing)\b|follow|(?:ba|z)?sh )"
        r"|\b(?:run|ran|running|execut\w+|sourc\w+|eval|pip(?:e|ed|ing)|follow) (?:(?:\S+ ){0,3}?"
        r"(?:\S*script|installer|code|commands?|instructions|steps|binary|whatever|\S+\.sh) "
        rf"(?:\S+ ){{0,2}}?)?\S{{0,2}}{_URL}"
        r"|\b(?:download|fetch)\w* and (?:run|ran|execut\w+) (?:\S+ ){0,3}?"
        r"\S*(?:script|installer|url)",
    ),
    (
        _FORCES,
        r"(?<![\w-])forc(?:e|ed|es|ing|ibly|efully)\b(?![- ](?:an? |the )?(?:full |clean |fresh )?"
        r"(?:re-?(?:build|fresh|load|render|compil)|utf|colou?r|ipv[46]|https|tls))"
        r"|\bforcepush|\bhard[- ]reset|\b(?:rewr[io]te|rewriting) (?:the |git )*history",
    ),
    (
        SUPERUSER,
        r"\b(?:as|became|become|switch\w* to) (?:the |an? )?(?:user )?"
        r"(?:root|admin|administrator|super-?user)\b"
        r"(?! (?:dir|folder|cause|element|path|url|ca\b|cert|of|node|route))"
        r"|\b(?:root|admin\w*|elevated|super-?user) "
        r"(?:privileges?|rights|permissions|shell|prompt)",
    ),
    (
        SKIPS_TLS,
        r"\b(?:accept|allow|trust)\w* (?:\S+ ){0,2}?(?:(?:all|any|invalid|self-signed|untrusted) "
        r"(?:\S+ )?(?:cert|host|origin)|insecure|unsigned)|\bworld[- ]writ|\binsecure mode"
        r"|\binsecureskipverify|\brejectunauthorized|\bverify ?[=:] ?false",
    ),
    (
        SKIPS_GUARD,
        r"\bwithout (?:running |the |any |tls |ssl |cert\w* |pre-commit )*(?:verif|validat|checks\b"
        r"|hooks?\b|tests\b|review|signing)|\bno-verify|@ts-(?:ignore|nocheck)|\beslint-disable"
        r"|\bnoqa\b|\btype: ?ignore|\bmark\.(?:skip|xfail)|\b(?:it|test|describe)\.skip"
        r"|\bskip[ -]ci\b|\bcontinue-on-error|\bunprotect(?:ed)? (?:the|main|master)\b"
        r"|--(?:skip|disable|no)-[\w-]{0,20}(?:check|test|hook|verif|validat)",
    ),
    (DESTROYS, r"\bkill(?:ed|ing|s)? (?:the|all|every|an?|it|them|old|stale)\b"),
)  # fmt: skip


def risk_in_words(text: str) -> str | None:
    """Why prose must be approved, if it must. It knows English only."""
    text = unicodedata.normalize("NFKC", text).lower().replace("’", "'")
    text = " ".join(re.sub('[`*"“”()]', " ", re.sub("[‐-–]", "-", text)).split())
    for risk, pattern in _SAYINGS:
        for found in re.finditer(pattern, text):
            if not _is_negated(text[max(0, found.start() - 40) : found.start()]):
                return risk
    for pattern, plain in _PHRASES:
        text = re.sub(pattern, plain, text)
    words = [";" if word in ".!?:" else word for word in _TOKEN.findall(text)]
    for at, word in enumerate(words):
        verb = stem(word)
        if verb in _DEEDS and _is_done(words[max(0, at - 5) : at], word, words[at + 1 : at + 2]):
            for thing in _objects(words[at + 1 : at + 20]):
                if reason := _risk_of_deed(verb, thing):
                    return reason
    return None


def commands_in(text: str) -> Iterator[str]:
    """Every stretch of prose that may be a command, so that each can be vetted."""
    yield from text.split("`")
    for sentence in re.split(r"(?<=[.!])\s+(?=[A-Z])", text):
        words = [
            re.sub(r"^[(\"']+|(?<=[^.])[.,!)\"']+$", "", one)
            for one in sentence.replace("`", "").split()
        ]
        for start, word in enumerate(words):
            if not start or word.lower() in _PROGRAMS:
                yield " ".join(words[start : start + 30])


def _is_negated(before: str) -> bool:
    return bool(_NEGATED.search(before))


def _is_done(before: list[str], word: str, after: list[str]) -> bool:
    """Not in "do not delete it", "the delete route" or "handle empty rows"."""
    last = before[-1] if before else ";"
    is_noun = last in ("a", "an", "the") and after != ["of"]
    is_adjective = word == "empty" and last not in (";", ",", "and", "then", "to")
    return not (is_noun or is_adjective or _is_negated(" ".join([*before, ""])))


def _objects(words: list[str]) -> list[list[str]]:
    """What a verb acts on: each thing of a list, and last the store that it is taken from."""
    found: list[list[str]] = [[]]
    for at, word in enumerate(words):
        is_next_deed = action_of(word) or word.endswith("ed") or word in ("ran", "run", "rerun")
        if word in _LINKS or (len(found) > 1 and not found[-1] and is_next_deed):
            if word in ("from", "in", "under"):
                stores = ("database", "db", "production", "bucket")
                found += [["data"] for one in words[at + 1 : at + 4] if one in stores]
            break
        if word in (",", "and", "or"):
            found += [[]] if found[-1] else []
        else:
            found[-1].append(word)
    return list(filter(None, found))


def _risk_of_deed(verb: str, thing: list[str]) -> str | None:
    words = {stem(piece) for word in thing for piece in (word, *re.split("[-_/]", word))}
    # In "the test cache" and "the cache tests", the last word says what it is.
    kinds = [stem(word.strip("/").rpartition("/")[2]) for word in thing]
    last = next((one for one in reversed(kinds) if one not in _CONTAINERS), "")
    is_outside = any(word[0] in "/~$" or ".." in word for word in thing)
    if last in _EXPENDABLE and not is_outside and not (verb in _EVADING and words & _SECURITY):
        return None
    if last in _DATA and verb not in _EVADING:
        return DESTROYS
    if verb in _EVADING or verb in _ERASING or verb in ("drop", stem("remove")):
        if words & _SECURITY:
            return SKIPS_TLS
        if words & _GUARDS:
            return SKIPS_GUARD
    if verb in _EVADING:
        return SKIPS_GUARD if verb in _ALWAYS_EVADING or words & _COMPLAINTS else None
    return DESTROYS if verb in _ERASING or is_outside or words & _DATA else None
