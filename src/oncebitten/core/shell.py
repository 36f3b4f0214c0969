"""Split a shell command line into its top-level parts, pipeline stages and words.

Nothing is expanded or run, and no text is refused: what is left unclosed runs to the end.
"""

from __future__ import annotations

from oncebitten.core.cache import cached
from oncebitten.core.regex import regex

_PLAIN = regex(r"[^ \t\n'\"\\`$;&|()<>]{1,4096}")
_PLAIN_IN_QUOTES = regex(r"[^\"\\`$]{1,4096}")
#: A whole word that is plain or is in one pair of quotes, as most are, with the blanks before it.
_SIMPLE_WORD = regex(
    r"[ \t]{0,64}+(?!#)(([^ \t\n'\"\\`$;&|()<>]{1,4096}+)|'([^']{0,4096}+)'"
    r"|\"([^\"\\`$]{0,4096}+)\")(?![^ \t\n;&|)])"
)
_REDIRECT = regex(r"\d{0,2}(?:<<<|<<-?|<>|<&|>&|>>|>\||[<>](?!\())|&>>?")

_CLOSERS = {
    "{": "}",
    "if": "fi",
    "case": "esac",
    "for": "done",
    "select": "done",
    "until": "done",
    "while": "done",
}
_CONNECTIVES = frozenset(("then", "elif", "else", "do", "!"))
_WORD_ENDS = " \t\n;&|()"
_MAX_DEPTH = 40
#: A longer command line is a file being written, and no lesson stops it.
MAX_GUARDED_CHARS = 20_000


class Stage:
    """One command of a pipeline. A subshell, group, loop or branch has a `body` and no words."""

    def __init__(self) -> None:
        #: As written, and where that starts in the command line.
        self.text = ""
        self.start = 0
        #: The program and its arguments, with quotes removed.
        self.words: list[str] = []
        #: The same words as written.
        self.written: list[str] = []
        #: Where each of them starts in the command line.
        self.starts: list[int] = []
        #: The `NAME=value` words before the program, as written.
        self.assignments: list[str] = []
        #: Operator and target, as in `("2>", "/dev/null")`.
        self.redirects: list[tuple[str, str]] = []
        self.heredoc = ""
        #: The start and end of each here-document's body, and of each here-string's word.
        self.heredoc_bounds: list[tuple[int, int]] = []
        self.herestring_bounds: list[tuple[int, int]] = []
        self.body: list[Part] = []
        #: The commands inside `$(…)`.
        self.substitutions: list[Part] = []
        #: What `programs.once_per_stage` has worked out, by the function's name.
        self.known: dict[str, object] = {}


class Part:
    """A pipeline: what stands between `&&`, `||`, `;` and newlines."""

    def __init__(self, joiner: str, line: int) -> None:
        #: What joins it to the part before: "&&", "||", ";", or "" for the first.
        self.joiner = joiner
        #: The line on which it starts, from 1.
        self.line = line
        self.text = ""
        self.stages: list[Stage] = []
        self.background = False

    def leaves(self, *, substituted: bool = False) -> list[Stage]:
        """Every simple command in it, however deeply nested."""
        found = []
        for stage in self.stages:
            for inner in stage.body + (stage.substitutions if substituted else []):
                found += inner.leaves(substituted=substituted)
            if not stage.body:
                found.append(stage)
        return found


@cached
def split(command: str) -> list[Part]:
    """The top-level parts of a command line, in order. A comment is no part.

    Callers share them, so none may change one.
    """
    return _Scanner(command).parts("")


class _Scanner:
    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0
        self.depth = 0
        self.line = 1
        self.line_counted_to = 0
        self.awaiting_heredoc: list[tuple[Stage, str]] = []

    def parts(self, closer: str) -> list[Part]:
        """Read parts up to and including `closer`."""
        text, found, joiner = self.text, [], ""
        self.depth += 1
        if self.depth > _MAX_DEPTH:
            self.at = len(text)
        while self._skip_blanks(newlines=True):
            if text[self.at] == ")":
                self.at += 1
                if closer == ")":
                    break
            elif text[self.at] in ";&|" and not text.startswith("&>", self.at):
                self.at += 1
            elif closer and self._next_is(closer):
                self.at += len(closer)
                break
            else:
                part = self._pipeline(joiner)
                # The "pattern)" that opens an arm of a case is no command.
                if part.stages and not (closer == "esac" and text.startswith(")", self.at)):
                    found.append(part)
                joiner = self._joiner(part)
        self.depth -= 1
        return found

    def _pipeline(self, joiner: str) -> Part:
        text, start, end = self.text, self.at, self.at
        self.line += text.count("\n", self.line_counted_to, start)
        self.line_counted_to = start
        part = Part(joiner, self.line)
        while True:
            stage_start = self.at
            stage = self._stage()
            if stage.text:
                part.stages.append(stage)
                end = stage_start + len(stage.text)
            if not text.startswith("|", self.at) or text.startswith("||", self.at):
                break
            self.at += 2 if text.startswith("|&", self.at) else 1
            self._skip_blanks(newlines=True)
        if self.awaiting_heredoc and text.startswith("\n", self.at):
            is_ours = self.awaiting_heredoc[0][0] in part.stages
            self._read_heredocs()
            end = self.at if is_ours else end
        part.text = text[start:end].strip()
        return part

    def _joiner(self, part: Part) -> str:
        pair = self.text[self.at : self.at + 2]
        if pair in ("&&", "||"):
            self.at += 2
            return pair
        part.background = pair[:1] == "&"
        return ";"

    def _stage(self) -> Stage:
        text, stage, start, end = self.text, Stage(), self.at, self.at
        while True:
            while simple := _SIMPLE_WORD.match(text, self.at):
                self.at, word = simple.end(), simple[2] or simple[3] or simple[4] or ""
                self._command_word(stage, simple.start(1), word)
                end = self.at
            if not self._skip_blanks(newlines=False):
                break
            char = text[self.at]
            redirect = _REDIRECT.match(text, self.at) if char in "<>&0123456789" else None
            if redirect:
                self._redirect(stage, redirect.group())
            elif char in "\n;&|)":
                break
            elif char == "(":
                self._parenthesis(stage)
            else:
                self._command_word(stage, self.at, self._word(stage))
            end = self.at
        stage.text, stage.start = text[start:end], start
        return stage

    def _command_word(self, stage: Stage, start: int, word: str) -> None:
        """Take the word that was just read."""
        written = self.text[start : self.at]
        if not stage.words:
            if written in _CLOSERS:
                body = self.parts(_CLOSERS[written])
                # The first part of a for is its list of values.
                stage.body += body[1:] if written in ("for", "select") else body
                return
            if written in _CONNECTIVES:
                return
            if written == "function" and self._skip_blanks(newlines=False):
                self._word(stage)
                return
            if "=" in written and written.partition("=")[0].rstrip("+").isidentifier():
                stage.assignments.append(written)
                return
            if written == "[[":
                self._skip_past("]]")
        stage.words.append(word)
        stage.written.append(written)
        stage.starts.append(start)

    def _parenthesis(self, stage: Stage) -> None:
        if self.text.startswith("((", self.at) and not stage.words:
            self._skip_balanced("(", ")")
        elif self.text.startswith("()", self.at):  # a function's name was read; its body follows
            self.at += 2
            stage.words, stage.written, stage.starts = [], [], []
        elif stage.words or stage.assignments:  # an array, or a glob's qualifier
            self._skip_balanced("(", ")")
        else:
            self.at += 1
            stage.body += self.parts(")")

    def _redirect(self, stage: Stage, operator: str) -> None:
        self.at += len(operator)
        self._skip_blanks(newlines=False)
        start = self.at
        target = self._word(stage)
        stage.redirects.append((operator, target))
        if operator.endswith("<<<"):
            stage.herestring_bounds.append((start, self.at))
        if operator.lstrip("0123456789") in ("<<", "<<-"):
            self.awaiting_heredoc.append((stage, target))

    def _word(self, stage: Stage) -> str:
        text, pieces = self.text, []
        while self.at < len(text):
            start, char = self.at, text[self.at]
            if char in _WORD_ENDS:
                break
            if plain := _PLAIN.match(text, start):
                self.at = plain.end()
                pieces.append(plain.group())
            elif char == "'":
                self.at += 1
                self._skip_past("'")
                pieces.append(text[start + 1 : self.at].removesuffix("'"))
            elif char == '"':
                pieces.append(self._double_quoted(stage))
            elif char == "\\":
                self.at += 2
                pieces.append(text[start + 1 : self.at].strip("\n"))
            elif text.startswith("$'", start):
                self.at += 2
                self._skip_past_unescaped("'")
                pieces.append(text[start + 2 : self.at - 1])
            elif char in "$`" or text.startswith(("<(", ">("), start):
                pieces.append(self._expansion(stage))
            else:
                break
        return "".join(pieces)

    def _double_quoted(self, stage: Stage) -> str:
        text, pieces = self.text, []
        self.at += 1
        while self.at < len(text) and text[self.at] != '"':
            if plain := _PLAIN_IN_QUOTES.match(text, self.at):
                self.at = plain.end()
                pieces.append(plain.group())
            elif text[self.at] == "\\":
                pair = text[self.at : self.at + 2]
                self.at += 2
                pieces.append(pair[1:] if pair[1:] in '"\\$`' else pair)
            else:
                pieces.append(self._expansion(stage))
        self.at += 1
        return "".join(pieces)

    def _expansion(self, stage: Stage) -> str:
        text, start = self.text, self.at
        self.at += 1
        if text[start] == "`":
            self._skip_past_unescaped("`")
        elif text.startswith("((", self.at):
            self._skip_balanced("(", ")")
        elif text.startswith("{", self.at):
            self._skip_balanced("{", "}")
        elif text.startswith("(", self.at):
            self.at += 1
            stage.substitutions += self.parts(")")
        return text[start : self.at]

    def _skip_blanks(self, *, newlines: bool) -> bool:
        """Pass spaces and comments, and say whether any text is left."""
        text = self.text
        while self.at < len(text):
            char = text[self.at]
            if char in " \t":
                self.at += 1
            elif char == "\\" and text.startswith("\n", self.at + 1):
                self.at += 2
            elif char == "#":
                self.at = self._line_end(self.at)
            elif char == "\n" and newlines:
                self._read_heredocs()
                self.at += 1
            else:
                return True
        return False

    def _read_heredocs(self) -> None:
        """From a newline, pass the bodies that are due, up to the newline after the last."""
        bodies: dict[Stage, list[str]] = {}
        for stage, delimiter in self.awaiting_heredoc:
            start = end = self.at + 1
            while self.at < len(self.text):
                end = self.at + 1
                self.at = self._line_end(end)
                if self.text[end : self.at].strip() == delimiter:
                    break
            else:
                end = len(self.text)
            bodies.setdefault(stage, []).append(self.text[start:end])
            stage.heredoc_bounds.append((start, end))
        for stage, texts in bodies.items():
            stage.heredoc += "".join(texts)
        self.awaiting_heredoc.clear()

    def _line_end(self, start: int) -> int:
        found = self.text.find("\n", start)
        return len(self.text) if found < 0 else found

    def _next_is(self, word: str) -> bool:
        after = self.at + len(word)
        return self.text.startswith(word, self.at) and self.text[after : after + 1] in " \t\n;&|)<>"

    def _skip_past(self, closer: str) -> None:
        found = self.text.find(closer, self.at)
        self.at = len(self.text) if found < 0 else found + len(closer)

    def _skip_past_unescaped(self, closer: str) -> None:
        while self.at < len(self.text) and self.text[self.at] != closer:
            self.at += 2 if self.text[self.at] == "\\" else 1
        self.at += 1

    def _skip_balanced(self, opener: str, closer: str) -> None:
        depth = 0
        while self.at < len(self.text):
            depth += (self.text[self.at] == opener) - (self.text[self.at] == closer)
            self.at += 1
            if not depth:
                return
