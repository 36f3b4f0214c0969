"""Values that are passed or piped to a program that takes secrets.

The command is parsed, and its data followed backwards from that program: through pipes, groups,
substitutions, variables and files, to the words and here-documents that it came from.
"""

from __future__ import annotations

from oncebitten.core import programs, shell
from oncebitten.core.regex import regex
from oncebitten.redact import names
from oncebitten.redact.characters import ALPHANUMERIC, split_outside
from oncebitten.redact.excerpt import Excerpt
from oncebitten.redact.harmless import explains, is_reference, is_stand_in
from oncebitten.redact.likeness import looks_like_password
from oncebitten.redact.randomness import looks_generated, oddness
from oncebitten.redact.secret_arguments import Use, is_file, is_setting, secret_files, use_of
from oncebitten.redact.secret_programs import may_take_a_secret
from oncebitten.redact.values import substitution_end

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.core.shell import Part, Stage
    from oncebitten.redact.scan import Scan, Span

# Of scripts inside quotes inside scripts, and of files that are made from files.
_MAX_DEPTH = 4
_MAX_STEPS_BACK = 32
_PRINTERS = ("echo", "printf", "print", "yes", "write-output", "jo")
_INTERPRETERS = ("python", "node", "ruby", "perl", "php", "deno", "bun", "awk", "jq", "yq", "gojq")
_SHELLS = ("sh", "bash", "zsh", "dash", "ash", "ssh", "su", "eval", "pwsh", "--command")
_SECRET_FILE_ENDINGS = ("", "txt", "key", "secret", "token", "pass", "password")
_LOGICAL_LINE = regex(r"(?:[^\n]|(?<=\\)\n){1,16384}+")
# What a message or a log puts around a command, and a shell would misread: an apostrophe, a
# step's number, a bracket, and the punctuation of a list of arguments.
_NOT_SYNTAX = regex(
    r"(?m)(?<=[A-Za-z])'(?=(?:t|s|re|ll|ve|d|m) )|^ {0,8}#|(?<=\w )\((?!echo|printf)"
    r"|(?:(?<= )')?\[(?=[\"'][\w/.-]{1,80}[\"'], ?[\"'])|(?<=[\"']),(?= ?[\"']-{0,2}\w)"
    r"|(?<=[\"'])\]'?(?= returned| timed|[,)]|$)"
)
_LOGIN = regex(r"[\w.@$-]{0,100}:(?!//)\S{1,4096}")
_FUNCTION = regex(r"function ([\w-]{1,64})|([\w-]{1,64}) ?\(\)")
_LOOP = regex(r"for (\w{1,64}) in ([^;\n]{1,4096})")
_VARIABLE = regex(r"\$\{?([A-Za-z_]\w{0,63}+)")

_LINE = regex(r"(?:[^\n\\]|\\(?![nr])){1,65536}+|\\.")
_ENTRY = regex(r"(?:export |- )?([A-Za-z_][\w.-]{0,63}+)(?: ?= ?(?!=|$)|: {1,8}|:$)")
_LITERAL = regex(
    r"(?:\"((?:[^\"\\]|\\.){0,16384}+)\"|'((?:[^'\\]|\\.){0,16384}+)')(?P<key> {0,4}(?::|=>))?"
    r"|(?<=[\"']:) ?(\d{4,64}+)"
)
# A string in code that names a field, a module, a file or an encoding.
_BEFORE_A_NAME = regex(
    r"(?:[\w\]).]\[|(?:require|open|get|getenv|[sS]tring|code|digest|Hash|Sync)\(|import |from "
    r"|\b(?:name|op|path|kind|type|apiVersion|namespace)[\"']?: ?)$"
)
_REFERENCE = regex(r"\$[({]|(?<![A-Za-z0-9$])\$[A-Za-z_]\w{0,63}+|\$[A-Z][A-Z_]{2,63}+\b|`")
_FORMAT = regex(r"%[-\d.]{0,5}[sbqd]")
_DESCRIBING_KEYS = ("name", "kind", "type", "apiVersion", "namespace", "protocol", "host")
_PRINTS = ("echo ", "printf ")
_ANSWERS = ("y", "n", "q")


def find(scan: Scan) -> list[Span]:
    whole = Excerpt.whole(scan.text)
    return _Script(whole, 0, is_command=True).spans if scan.is_command else _in_text(whole, 0)


def _in_text(text: Excerpt, depth: int) -> list[Span]:
    """The commands that an output, a message or a file quotes."""
    spans, is_suspect = [], False
    is_script = "<<" in text.text or "echo " in text.text or "printf " in text.text
    for match in _LOGICAL_LINE.finditer(text.text):
        if may_take_a_secret(match[0].lower(), is_command=False):
            is_suspect = True
            spans += _Script(_as_script(text.cut(*match.span())), depth, is_command=False).spans
    if is_script and "\n" in text.text and is_suspect:
        spans += _Script(_as_script(text), _MAX_DEPTH, is_command=False).spans
    return spans


def _as_script(text: Excerpt) -> Excerpt:
    return text.reading(_NOT_SYNTAX.sub(lambda found: " " * len(found[0]), text.text))


class _Script:
    """One parse of some shell text, and the secrets that were found in it."""

    def __init__(self, source: Excerpt, depth: int, *, is_command: bool) -> None:
        self.spans: list[Span] = []
        self._source = source
        self._depth = depth
        self._is_command = is_command
        #: For each file and `$variable`, the commands whose output it has been given so far.
        self._writers: dict[str, list[Stage]] = {}
        #: The value that each variable was last given, and the functions that take secrets.
        self._values: dict[str, Excerpt] = {}
        self._functions: dict[str, Use] = {}
        self._previous: dict[Stage, Stage] = {}
        self._followed: set[tuple[Stage, bool]] = set()
        #: How a command in it takes secrets, if one does.
        self.use = self._read(shell.split(source.text))

    def _read(self, parts: list[Part]) -> Use | None:
        found = None
        for part in parts:
            self._previous.update(zip(part.stages[1:], part.stages, strict=False))
            for stage in part.stages:
                found = self._read_stage(stage) or found
        return found

    def _read_stage(self, stage: Stage) -> Use | None:
        if stage.body and (loop := _LOOP.match(stage.text)):
            listed = self._source.cut(stage.start + loop.start(2), stage.start + loop.end(2))
            self._values[loop[1]] = listed.reading(listed.text.replace(" ", "\n"))
        substituted = self._read(stage.substitutions)
        inner = self._read(stage.body) or self._read_quoted(stage)
        if inner and (function := _FUNCTION.match(stage.text)):
            self._functions[function[1] or function[2]] = inner
        inner = inner or (substituted if ">(" in stage.text else None)
        use = self._use_of(stage)
        if use:
            self._take_arguments(stage, use)
        if use := use or inner:
            self._follow_inputs(stage, use, 0)
        else:
            self._read_heredocs(stage)
        for name in secret_files(stage.words):
            feeders = self._writers.pop(name.removeprefix("./"), [])
            feeders += [part.stages[-1] for part in stage.substitutions if part.text in name]
            for feeder in feeders:
                self._follow_output(feeder, Use("password"), 1)
        self._remember(stage)
        return use

    def _use_of(self, stage: Stage) -> Use | None:
        if stage.words and (function := self._functions.get(stage.words[0])):
            # Such a function takes the names first, and the value last.
            use, last = Use(function.kind), len(stage.words) - 1
            use.values = [(last, 0, last == 1)] if last and not is_file(stage.words[last]) else []
            return use
        return use_of(stage, is_command=self._is_command) if stage.words else None

    def _remember(self, stage: Stage) -> None:
        """What it puts in files and variables. Some files are for secrets by their name."""
        for target in _files_written(stage):
            self._writers.setdefault(target, []).append(stage)
            if kind := _kind_of_file(target):
                self._follow_output(stage, Use(kind), 0)
        for name in stage.words[1:] if stage.words[:1] == ["read"] else ():
            self._writers[f"${name}"] = [stage]
        at = 0
        for word in stage.assignments + (stage.written if _declares(stage) else []):
            at = stage.text.find(word, at) + len(word)
            name, _, value = word.partition("=")
            if value.lstrip('"').startswith("$("):
                self._writers[f"${name}"] = [stage]
            elif value:
                self._values[name] = self._source.cut(
                    stage.start + at - len(value), stage.start + at
                )

    def _follow_variables(self, text: str, use: Use, steps: int) -> None:
        for name in _VARIABLE.findall(text) if "$" in text and not use.is_unsure else ():
            if (value := self._values.pop(name, None)) and not is_file(value.unquoted().text):
                self._add(values_in(value.unquoted(), use.kind), use)
            for writer in self._writers.pop(f"${name}", ()):
                self._follow_output(writer, use, steps + 1)

    def _read_quoted(self, stage: Stage) -> Use | None:
        """As in `ssh host '…'`, where the script also inherits the command's input."""
        use, is_run = None, False
        for at, word in enumerate(stage.words if self._depth < _MAX_DEPTH else ()):
            if " " in word and may_take_a_secret(word.lower(), is_command=is_run):
                script = self._word(stage, at).strip("`.,")
                if is_run:
                    inner = _Script(script, self._depth + 1, is_command=self._is_command)
                    self.spans += inner.spans
                    use = use or inner.use
                else:
                    self.spans += _in_text(script, self._depth + 1)
            is_run = is_run or programs.base_name(word) in _SHELLS
        return use

    def _read_heredocs(self, stage: Stage) -> None:
        for bounds in stage.heredoc_bounds if self._depth < _MAX_DEPTH else ():
            self.spans += _in_text(self._source.cut(*bounds), self._depth + 1)

    def _take_arguments(self, stage: Stage, use: Use) -> None:
        for at, offset, is_unsure in use.values:
            self._follow_variables(stage.words[at], Use(use.kind, is_unsure=is_unsure), 0)
            if _is_expanded(stage.written[at], stage.words[at][offset:]):
                continue
            value = self._word(stage, at).cut(offset)
            if not self._is_command and stage.written[at] == stage.words[at]:
                # In a sentence, the words that follow a program's name are no arguments.
                is_last = at == len(stage.words) - 1 and len(use.values) == 1
                is_given = offset or stage.words[at - 1].startswith("-")
                is_word = value.text.isalpha() and value.text.islower() and len(value.text) >= 10
                is_unsure = is_unsure or not (is_given or (is_last and is_word))
            kind = "secret" if value.text.startswith(("{", "[")) or "\n" in value.text else "token"
            # A user's or a host's name goes too, but as a mere value: its echoes explain.
            name = stage.words[at][:offset].rstrip("=").rpartition("=")[2]
            is_plain = is_setting(name) and not looks_like_password(value.text)
            taken = Use("value" if is_plain else use.kind, is_unsure=is_unsure)
            self._add(values_in(value, kind), taken)

    def _follow_inputs(self, stage: Stage, use: Use, steps: int, *, is_code: bool = False) -> None:
        """Whatever flows into a command."""
        documents = [self._source.cut(*bounds) for bounds in stage.heredoc_bounds]
        self._follow_variables(stage.heredoc, use, steps)
        for start, end in stage.herestring_bounds:
            word = self._source.cut(start, end)
            self._follow_variables(word.text, use, steps)
            if not _is_expanded(word.text, word.unquoted().text):
                documents.append(word.unquoted())
        for given in documents:
            values = literals_in(given) if is_code else values_in(given, use.kind)
            self._add(values, use)
        feeders = [part.stages[-1] for part in stage.substitutions]
        feeders += [self._previous[stage]] if stage in self._previous else []
        for name in _files_read(stage):
            # Once followed, a writer has nothing more to give.
            feeders += self._writers.pop(name, ()) if not use.is_unsure else ()
        for feeder in feeders:
            self._follow_output(feeder, use, steps + 1)

    def _follow_output(self, stage: Stage, use: Use, steps: int) -> None:
        """Whatever a command prints."""
        if steps > _MAX_STEPS_BACK or (stage, use.is_unsure) in self._followed:
            return
        self._followed.add((stage, use.is_unsure))
        for part in stage.body:
            self._follow_output(part.stages[-1], use, steps + 1)
        bases = [programs.base_name(word) for word in stage.words[:8]]
        printer = next((at for at, name in enumerate(bases) if name in _PRINTERS), None)
        is_code = any(name.rstrip("0123456789.") in _INTERPRETERS for name in bases)
        if printer is not None or is_code:
            self._follow_variables(" ".join(stage.words), use, steps)
        if printer is not None:
            self._take_printed(stage, printer, use)
        elif len(bases) == 1 and stage.written[0][0] in "\"'":  # PowerShell prints a bare string
            self._take_printed(stage, -1, use)
        else:
            self._take_from_program(stage, use, is_code=is_code)
        is_filter = bool(bases) and bases[0] in ("jq", "yq", "awk")
        self._follow_inputs(stage, use, steps, is_code=is_code and not is_filter)

    def _take_printed(self, stage: Stage, printer: int, use: Use) -> None:
        at = printer + 1
        while stage.words[at : at + 1] in (["-n"], ["-e"], ["-ne"], ["-en"], ["-E"], ["--"]):
            at += 1
        for place in range(at, len(stage.words)):
            if not _is_expanded(stage.written[place], stage.words[place]):
                word = self._word(stage, place)
                if place == at and stage.words[printer].endswith("printf"):
                    word = without_formats(word)
                is_login = use.kind == "login" and _LOGIN.fullmatch(word.text)
                self._add(values_in(word, use.kind), Use(use.kind) if is_login else use)

    def _take_from_program(self, stage: Stage, use: Use, *, is_code: bool) -> None:
        """The strings of a one-line program, and any other's arguments that look generated."""
        words = stage.words
        for at in range(1, len(words)):
            if _is_expanded(stage.written[at], words[at]) or is_file(words[at]):
                continue
            word = self._word(stage, at)
            if is_code and words[max(at - 2, 0)] in ("--arg", "--argjson"):
                self._add(values_in(word, "token"), use)
            elif is_code and ("'" in word.text or '"' in word.text):
                self._add(literals_in(word), use)
            elif words[0] == "sed" and len(pieces := word.text.split(word.text[1:2] or "/")) == 4:
                start = len(pieces[0]) + len(pieces[1]) + 2
                new = word.cut(start, start + len(pieces[2]))
                self._add(values_in(new, use.kind), Use(use.kind, is_unsure=True))
            elif is_code and looks_like_password(word.text) and word.text[0] in ALPHANUMERIC:
                self._add([word] if "(" not in word.text else [], use)
            elif words[at - 1][:1] != "-" and word.text.isalnum() and looks_generated(word.text):
                self._add([word], use)

    def _add(self, values: list[Excerpt], use: Use) -> None:
        kind = "password" if use.kind == "login" else use.kind
        self.spans += [
            value.span(kind)
            for value in values
            if not use.is_unsure or looks_like_password(value.text)
        ]

    def _word(self, stage: Stage, at: int) -> Excerpt:
        start = stage.starts[at]
        return self._source.cut(start, start + len(stage.written[at])).unquoted()


def _is_expanded(written: str, value: str) -> bool:
    """Whether the shell puts something else in the value's place."""
    if value.startswith(("<(", ">(")):
        return True
    return is_reference(value, any_name=True) and not written.endswith("'")


def _files_written(stage: Stage) -> list[str]:
    found = [target for operator, target in stage.redirects if operator in (">", ">>", "1>", ">|")]
    if "tee" in stage.words[:8]:
        found += stage.words[stage.words.index("tee") + 1 :]
    return [name.removeprefix("./") for name in found if not name.startswith(("/dev/", "-"))]


def _files_read(stage: Stage) -> list[str]:
    words = stage.words + [target for operator, target in stage.redirects if operator == "<"]
    return [
        word.rpartition("=")[2].rpartition("://")[2].removeprefix("@").removeprefix("./")
        for word in words
    ]


def _declares(stage: Stage) -> bool:
    return stage.words[:1] in (["export"], ["local"], ["readonly"], ["declare"])


def _kind_of_file(path: str) -> str:
    """The kind of secret that a file holds, if its name says so: `.vault-token`, `api.key`."""
    folder, _, name = path.rpartition("/")
    stem, _, ending = name.lstrip(".").partition(".")
    if ending not in _SECRET_FILE_ENDINGS:
        return ""
    kind, strength = names.classify(stem if ending == "txt" else name)
    last = split_outside(name.removesuffix(".txt").lower(), ALPHANUMERIC)[-1:]
    is_secret = strength > names.WEAK or (kind and last == ["key"]) or folder.endswith("secrets")
    return "secret" if is_secret and not path.startswith("/etc/passwd") else ""


# The secrets in what a program is given: a bare value, JSON, `name=value` lines or code.


def values_in(given: Excerpt, kind: str) -> list[Excerpt]:
    """Without the names of fields, which explain, and the references, which hold nothing."""
    given = given.strip(" \t\n")
    if given.text[:1] in "{[" and given.text[-1:] in "}]n" and given.text.count('"') >= 2:
        return literals_in(given)
    found = []
    for match in _LINE.finditer(given.text):
        line = given.cut(*match.span()).strip(" \t")
        if line.text in ("\\n", "\\r") or (line.text.startswith("# ") and kind == "secret"):
            continue
        entry = _ENTRY.match(line.text) if kind == "secret" else None
        if entry and (entry[1].isupper() or _is_plain_name(entry[1])):
            if line.text == given.text and not entry[1].isupper() and "$" not in line.text:
                found.append(line)  # one line alone may be a password that holds the sign
            if entry[1] not in _DESCRIBING_KEYS:
                found += _without_references(line.cut(entry.end()).strip("\"'"))
        elif kind == "login":
            found += _without_references(line.cut(line.text.find(":") + 1))
        else:
            found += _without_references(line)
    return found


def literals_in(code: Excerpt) -> list[Excerpt]:
    """The strings of JSON or of a short program, but for those that are keys or names."""
    found = []
    for match in _LITERAL.finditer(code.text):
        start = match.start()
        if match["key"] or _BEFORE_A_NAME.search(code.text, max(start - 16, 0), start):
            continue
        literal = code.cut(*match.span(match.lastindex or 0))
        is_variable = literal.text.isupper() and "_" in literal.text and literal.text.isidentifier()
        if not (is_variable or is_file(literal.text)):
            found += _without_references(literal)
    return found


def without_formats(template: Excerpt) -> Excerpt:
    """The format of a `printf`, with each `%s` blanked, since it is no part of a value."""
    filler = "*" if '"' in template.text else "\n"
    return template.reading(_FORMAT.sub(lambda slot: filler * len(slot[0]), template.text))


def _is_plain_name(name: str) -> bool:
    return name[0].islower() and oddness(name) < 0.36


def _without_references(value: Excerpt) -> list[Excerpt]:
    text, pieces, at = value.text, [], 0
    if is_reference(text):
        return []
    while reference := _REFERENCE.search(text, at):
        start, end = reference.span()
        if reference[0] == "`" and text.startswith(_PRINTS, end):
            closing = text.find("`", end)
            pieces.append(value.cut(text.find(" ", end) + 1, max(closing, end)).strip("\"'"))
            end = closing + 1
        elif reference[0] == "`":
            end = text.find("`", end, end + 2048) + 1
        elif reference[0] in ("$(", "${"):
            end = substitution_end(text, start)
        elif not is_reference(reference[0]):
            end = 0
        if end <= 0:
            break
        pieces.append(value.cut(at, start))
        at = end
    pieces.append(value.cut(at))
    if at:
        pieces = [one for one in pieces if sum(char in ALPHANUMERIC for char in one.text) >= 4]
    return [piece for piece in pieces if not _is_harmless(piece.text)]


def _is_harmless(value: str) -> bool:
    return is_stand_in(value) or explains(value) or value.lower() in _ANSWERS or value == "\\n"
