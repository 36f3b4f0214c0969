"""The rest of a secret that a rule found only the start of: after a space, or on the next line."""

from __future__ import annotations

from oncebitten.core.regex import regex
from oncebitten.redact.characters import line_after, line_before
from oncebitten.redact.harmless import explains
from oncebitten.redact.languages import explains_abroad
from oncebitten.redact.likeness import looks_like_password
from oncebitten.redact.randomness import is_hex, looks_generated, oddness

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.redact.scan import Scan, Span

# A line that is one setting of a file, perhaps as `grep -n`, `cat -n` or a diff shows it.
_ONLY_A_NAME = regex(
    r"(?:[\w./-]{1,200}:)?[\d \t:→>+-]{0,40}(?:export )?[^\W\d][\w.-]{0,100} {0,40}[=:] {0,40}"
)
_UP_TO_SEMICOLON = regex(r"[^;\"'\n=]{1,128}+(?=;|[\"']|$)")
_PRINTED_NAME = regex(r"(?:\b(?:echo|printf|export) (?:-\w )?[\"']?|\\n)\w{1,100}=$")
_UP_TO_SYNTAX = regex(r"[^;&|<>#()\"'\\\n]{1,128}+")
_UP_TO_FIELD = regex(r"(?: [^\s=]{1,40}){1,5}?(?= [a-z_]{1,40}=)")
_BARE_WORDS = regex(r"(?: (?!-)[^\s\"'`;|&()<>=/$]{1,64}+(?![=/])){1,8}")
_REFUSAL = regex(
    r"(?i)(?:unrecognized|unexpected|unknown|extra|too many)[ a-z-]{0,30}(?:argument|command)"
    r"[s:( ]{1,4}(?:first is )?[\"'`]?([^\s\"'`)]{1,64})|([^\s:]{1,64}): (?:command )?not found"
    r"|command not found: (\S{1,64})"
)
_GLUED = regex(r"(?:&&|\|\|)([^\s\"'`;()<>]{1,128}+)")
_NEXT_WORD = regex(r" (?:&& |\|\| )?([^\s\"'`;|&()<>=/,:]{1,128}+)(?![=/:(])")
_NEXT_LINE = regex(
    r" {0,4}[\\│|]?\n[ \t│|]{0,80}([\w+/=-]{4,4096}+)(?=[\"'.,]|[ │|\\]{0,80}(?:\n|$))"
)
_LINE_ABOVE = regex(r"(?<![\w+/-])([\w+/-]{4,64})\n[ \t]{0,80}$")
# After `PASSWORD=x`, one of these starts the command that the variable is for.
_PROGRAMS = (
    "bash bun bundle cargo cat cd curl deno docker dotnet echo env exec exit export git go gradle "
    "helm java kubectl ls make mariadb mongosh mvn mysql mysqldump node npm npx pg_dump pg_restore "
    "php pip pnpm poetry psql pytest python python3 rails rake restic ruby sh ssh sshpass sudo "
    "terraform true uv yarn createdb dropdb redis-cli timeout time nice nohup pipenv run"
)
_CHOSEN_KINDS = ("password", "secret")
# No terminal or formatter wraps a shorter line.
_MIN_WRAPPED_CHARS = 20


def extended(scan: Scan, spans: list[Span]) -> list[Span]:
    """Spans that take in the rest, for those that have one."""
    text, found = scan.text, []
    documents = _heredocs(text) if scan.is_command and "<<" in text else []
    for start, end, kind in spans:
        if kind in _CHOSEN_KINDS and text[start - 1 : start] in ("=", " ", ":"):
            is_data = not scan.is_command or any(first <= start < last for first, last in documents)
            found += [(*bounds, kind) for bounds in _after_a_break(text, start, end, is_data)]
        if kind not in ("path", "temp-path", "url", "private-key", "encoded-block"):
            found += [(*bounds, kind) for bounds in _on_other_lines(text, start, end)]
    return found


def refused(command: Scan, spans: list[Span], output: Scan) -> list[Span]:
    """The words after a password in a command, if the output shows that they were split off it."""
    passwords = [end for _, end, kind in spans if kind == "password"]
    if not passwords or not output.holds_any("argument|command|not found"):
        return []
    refusals = list(_REFUSAL.finditer(output.text))
    arguments = {match[1] for match in refusals}
    programs = {match[2] or match[3] for match in refusals}
    found = []
    for end in passwords:
        more = _BARE_WORDS.match(command.text, end)
        words = more[0].split() if more else []
        count = next((at for at, word in enumerate(words) if word in _PROGRAMS.split()), None)
        # With no program after it, a word that was not found is the program.
        if count and words[0] in programs and words[count] != "run":
            words = words[:count]
        elif count == 0 or not arguments.intersection(words[:1]):
            continue
        found.append((end + 1, end + 1 + len(" ".join(words)), "password"))
    return found


def _heredocs(command: str) -> list[tuple[int, int]]:
    from oncebitten.core import shell

    stages = (stage for part in shell.split(command) for stage in part.leaves(substituted=True))
    return [bounds for stage in stages for bounds in stage.heredoc_bounds][:64]


def _after_a_break(text: str, start: int, end: int, is_data: bool) -> list[tuple[int, int]]:
    """Past a space, `&&` or `||`. In data they are characters like any other."""
    if text[end : end + 1] not in (" ", "&", "|"):
        return []
    before, rest = line_before(text, start), line_after(text, end)
    is_in_connection_string = before.endswith("=") and ";" in before.rpartition(" ")[2]
    if is_in_connection_string and "=" in before[:-1] and (more := _UP_TO_SEMICOLON.match(rest)):
        return [(start, end + len(more[0].rstrip()))] if _is_phrase(more[0]) else []
    phrase = rest.partition(" #")[0].rstrip()
    if is_data and _ONLY_A_NAME.fullmatch(before) and _is_phrase(phrase):
        return [(start, end + len(phrase))]
    is_printed = _PRINTED_NAME.search(before[-200:])
    more = _UP_TO_SYNTAX.match(rest) if is_printed else None
    if is_data and not more and before.endswith("="):
        more = _UP_TO_FIELD.match(rest)
    if more and _is_phrase(more[0]) and not more[0].isupper():
        return [(start, end + len(more[0].rstrip()))]
    found = []
    if (glued := _GLUED.match(text, end)) and _is_phrase(glued[1]):
        found.append((start, glued.end()))
        found.append(glued.span(1))
        end = glued.end()
    while len(found) < 8 and (word := _NEXT_WORD.match(text, end)):
        core = word[1].rstrip(".")
        if not looks_like_password(core) or core.islower() or core.isdigit() or "$" in core:
            break
        found.append((word.start(1), word.start(1) + len(core)))
        end = word.end()
    return found


def _is_phrase(rest: str) -> bool:
    """Not a command, another field or a message."""
    words = rest.replace("&&", " ").replace("||", " ").split()
    if not words or words[0] in _PROGRAMS.split() or "  " in rest or rest.endswith((".", ":", ",")):
        return False
    if any(word[0] in "-$([{<>\\|" or "/" in word or "=" in word or "\0" in word for word in words):
        return False
    telling = sum(explains(word) or explains_abroad(word) or word[-1] == ":" for word in words)
    return telling * 2 < len(words) and not any(quote in rest for quote in '"`')


def _on_other_lines(text: str, start: int, end: int) -> list[tuple[int, int]]:
    """The pieces of a generated secret that a terminal or a formatter wrapped."""
    secret, found = text[start:end], []
    if "\n" not in text[end : end + 6] + text[max(start - 81, 0) : start]:
        return []
    if not looks_generated(secret, 8):
        return []
    above = _LINE_ABOVE.search(text, max(start - 146, 0), start)
    if above and _continues(secret, above[1], len(line_before(text, above.end(1)))):
        found.append(above.span(1))
    width = len(line_before(text, end))
    while len(found) < 32 and (line := _NEXT_LINE.match(text, end)):
        if not _continues(secret, line[1], width):
            break
        found.append(line.span(1))
        end = line.end()
        if len(line_before(text, end)) < width:
            break
    return found


def _continues(secret: str, piece: str, width: int) -> bool:
    if width < max(_MIN_WRAPPED_CHARS, len(piece)) or "=" in piece.rstrip("="):
        return False
    if is_hex(secret) or is_hex(piece):
        # A hash on a line of its own is no piece of a key that is whole.
        is_cut = len(secret) not in (32, 36, 40, 64) or width in (64, 72, 76, 80)
        return is_hex(secret) and is_hex(piece) and is_cut and not piece.isalpha()
    is_word = piece.isalpha() and (piece.isupper() or piece[1:].islower())
    is_name = piece.islower() and ("-" in piece or (len(piece) > 6 and not secret.islower()))
    return oddness(piece) >= 0.4 and not (is_word or is_name)
