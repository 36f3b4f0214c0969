"""Trace a code-mode script without running it: which tools it calls, and what it prints.

The tracer knows the JavaScript that models write around tool calls: literals, variables, functions
and loops over arrays. What a tool returns is a placeholder, so `text("exit=" + r.exit_code)`
becomes a template against which the real output can be matched. All else evaluates to `UNKNOWN`.
"""

from __future__ import annotations

import json
import re
from collections import ChainMap
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

#: A call's number and a field of its result, between two of Unicode's noncharacters.
PLACEHOLDER = re.compile("\ufdd0(\\d{0,9})\\.?(\\w{0,40})\ufdd1")
UNKNOWN = "\ufdd0\ufdd1"

_MAX_CHARS = 1 << 20
#: Tokens read and characters built, so that an endless or explosive script ends.
_MAX_TOKENS = 100_000
_MAX_BUILT_CHARS = 16 << 20
_MAX_ROUNDS = 100

# A closing quote is optional, so that no text is scanned twice.
_TOKEN = re.compile(
    r"""\s{0,4096}(?:(?P<comment>//[^\n]{0,1048576}|/\*.{0,1048576}?(?:\*/|\Z))"""
    r"""|"(?P<double>[^"\\\n]{0,1048576}(?:\\.[^"\\\n]{0,1048576}){0,1048576})"?"""
    r"""|'(?P<single>[^'\\\n]{0,1048576}(?:\\.[^'\\\n]{0,1048576}){0,1048576})'?"""
    r"|(?P<word>[\w$]{1,200}|=>|\.\.\.|\?[?.]|&&|\|\||\+\+|--|[=!]==?|[-+<>]=|.))",
    re.DOTALL,
)
_TEMPLATE_TEXT = re.compile(r"(?:[^`\\$]{1,1048576}|\\.|\$(?!\{)){0,1048576}", re.DOTALL)
_REGEX_LITERAL = re.compile(r"(?:[^/\\\n\[]|\\.|\[[^\]\n]{0,100}\]){1,300}/[a-z]{0,8}")
_ESCAPE = re.compile(r"\\(?:u\{([\da-fA-F]{1,5})\}|u([\da-fA-F]{4})|x([\da-fA-F]{2})|(.))", re.S)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_CONSTANTS = {"true": True, "false": False, "null": None, "undefined": None}
_PREFIXES = ("await", "async", "new", "typeof", "void", "!", "-", "++", "--")
_OPERATORS = {*"+-*/%<>", "<=", ">=", "==", "!=", "===", "!==", "&&", "||", "??", "in"}
_JUMPS = ("break", "continue", "throw", "exit")
#: They leave enough of a tool's output to know it by.
_KEEPS_TEXT = ("trim", "trimEnd", "trimStart", "slice", "substring", "toString", "catch", "finally")


class ToolCall(NamedTuple):
    tool: str
    argument: Any
    #: It is in a branch, or after a possible jump, so it may not have been made.
    is_optional: bool
    #: A failure of it may be caught.
    is_guarded: bool


class Print(NamedTuple):
    #: Text with placeholders, or a list or dict that is printed as JSON.
    value: Any
    is_optional: bool
    calls_before: int


@dataclass(slots=True)
class Trace:
    calls: list[ToolCall] = field(default_factory=list)
    prints: list[Print] = field(default_factory=list)


def trace(source: str) -> Trace:
    """As far as the script can be followed."""
    tracer = _Tracer()
    with suppress(RecursionError, _TooLongError):
        tokens, _ = _tokens(source[:_MAX_CHARS], 0, "")
        tracer.block(tokens, ChainMap())
    return tracer.trace


def unescaped(text: str) -> str:
    """The value of a string literal, given what is between its quotes."""
    if "\\" not in text:
        return text
    try:
        value = str(json.loads(f'"{text}"', strict=False))
    except ValueError:
        value = _ESCAPE.sub(_character, text)
    return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _character(escape: re.Match[str]) -> str:
    digits = escape[1] or escape[2] or escape[3]
    return chr(int(digits, 16)) if digits else _ESCAPED.get(escape[4], escape[4])


# Split the source into tokens, nested by their brackets.


class _Group(NamedTuple):
    """What is inside brackets, or inside a template literal, whose `opener` is a backtick."""

    opener: str
    tokens: list[_Token]


class _Text(NamedTuple):
    value: str


_Token = str | _Text | _Group


def _tokens(source: str, at: int, closer: str) -> tuple[list[_Token], int]:
    tokens: list[_Token] = []
    while found := _TOKEN.match(source, at):
        at, word = found.end(), found["word"]
        if word is None:
            if found.lastgroup != "comment":
                tokens.append(_Text(unescaped(found["double"] or found["single"] or "")))
        elif word == closer:
            break
        elif word in _CLOSERS:
            inner, at = _tokens(source, at, _CLOSERS[word])
            tokens.append(_Group(word, inner))
        elif word == "`":
            inner, at = _template(source, at, is_raw=tokens[-3:] == ["String", ".", "raw"])
            tokens.append(_Group(word, inner))
        elif word == "/" and _wants_operand(tokens) and (end := _REGEX_LITERAL.match(source, at)):
            at = end.end()
            tokens.append(_Text(UNKNOWN))
        elif not word.isspace():
            tokens.append("." if word == "?." else word)
    return tokens, at


def _template(source: str, at: int, *, is_raw: bool) -> tuple[list[_Token], int]:
    parts: list[_Token] = []
    while text := _TEMPLATE_TEXT.match(source, at):
        parts.append(_Text(text[0] if is_raw else unescaped(text[0])))
        at = text.end()
        if not source.startswith("${", at):
            break
        inner, at = _tokens(source, at + 2, "}")
        parts.append(_Group("(", inner))
    return parts, at + 1


def _wants_operand(tokens: list[_Token]) -> bool:
    return (
        not tokens
        or tokens[-1] == "return"
        or (isinstance(tokens[-1], str) and not _is_name(tokens[-1]))
    )


def _is_name(token: _Token) -> bool:
    return isinstance(token, str) and (token[:1].isalnum() or token[:1] in ("_", "$"))


def _inside(token: _Token, opener: str) -> list[_Token] | None:
    return token.tokens if isinstance(token, _Group) and token.opener == opener else None


def _split(tokens: list[_Token], separator: str) -> list[list[_Token]]:
    parts: list[list[_Token]] = [[]]
    for token in tokens:
        if token == separator:
            parts.append([])
        else:
            parts[-1].append(token)
    return parts if parts[-1] else parts[:-1]


class _Cursor:
    def __init__(self, tokens: list[_Token]) -> None:
        self.tokens, self.at = tokens, 0

    def peek(self) -> _Token:
        """Empty at the end."""
        return self.tokens[self.at] if self.at < len(self.tokens) else ""

    def take(self) -> _Token:
        token = self.peek()
        self.at += 1
        return token

    def skip(self, word: str) -> bool:
        is_next = self.peek() == word
        self.at += is_next
        return is_next

    def body(self, *ends: str) -> list[_Token]:
        """A block, or else all up to one of `ends`."""
        if (block := _inside(self.peek(), "{")) is not None:
            self.at += 1
            return block
        start = self.at
        while self.peek() not in ("", "const", "let", *ends):
            self.at += 1
        return self.tokens[start : self.at]


# Evaluate the tokens.

_Scope = ChainMap[str, Any]


class _TooLongError(Exception):
    pass


@dataclass(slots=True)
class _Function:
    parameters: list[_Token]
    body: list[_Token]
    scope: _Scope


@dataclass(slots=True)
class _Global:
    """A name that the script has not defined, such as `tools.exec_command`."""

    name: str


class _Tracer:
    def __init__(self) -> None:
        self.trace = Trace()
        self._tokens_left, self._chars_left = _MAX_TOKENS, _MAX_BUILT_CHARS
        self._branches = self._guards = 0
        self._may_have_jumped = False

    def block(self, tokens: list[_Token], scope: _Scope) -> Any:
        """The value of its first `return`, or else of its last statement."""
        self._spend(tokens=len(tokens) + 1)
        cursor, value = _Cursor(tokens), UNKNOWN
        returned: list[Any] = []
        while cursor.peek():
            if cursor.skip("return"):
                returned.append(self._expression(cursor, scope))
            elif not cursor.skip(";"):
                value = self._statement(cursor, scope)
        return returned[0] if returned else value

    def _spend(self, tokens: int = 1, chars: int = 0) -> None:
        self._tokens_left -= tokens
        self._chars_left -= chars
        if self._tokens_left < 0 or self._chars_left < 0:
            raise _TooLongError

    @property
    def _is_optional(self) -> bool:
        return self._branches > 0 or self._may_have_jumped

    @contextmanager
    def _branch(self) -> Iterator[None]:
        self._branches += 1
        yield
        self._branches -= 1

    def _statement(self, cursor: _Cursor, scope: _Scope) -> Any:
        word = cursor.take()
        if word in ("const", "let", "var"):
            self._declare(cursor, scope)
        elif word in ("if", "while", "else", "catch", "do"):
            if word in ("if", "while") or (word == "catch" and _inside(cursor.peek(), "(")):
                self.block([cursor.take()], scope)
            with self._branch():
                self._statement(cursor, scope)
        elif word == "try":
            self._guards += 1
            value = self._statement(cursor, scope)
            self._guards -= 1
            return value
        elif word == "for":
            cursor.skip("await")
            self._loop(_inside(cursor.take(), "(") or [], cursor.body(";"), scope)
        elif word in (*_JUMPS, "return"):
            self._may_have_jumped = True
        elif (inner := _inside(word, "{")) is not None:
            self._may_have_jumped |= "return" in inner and self._branches > 0
            return self.block(inner, scope.new_child())
        else:
            cursor.at -= 1
            return self._expression(cursor, scope)
        return UNKNOWN

    def _declare(self, cursor: _Cursor, scope: _Scope) -> None:
        while True:
            target = cursor.take()
            self._bind(target, self._expression(cursor, scope) if cursor.skip("=") else None, scope)
            if not cursor.skip(","):
                return

    def _bind(self, target: _Token, value: Any, scope: _Scope) -> None:
        """A name, or a pattern that takes an array or an object apart."""
        if isinstance(target, str):
            scope[target] = value
        elif isinstance(target, _Group):
            self._spend(len(target.tokens))
            for index, part in enumerate(_split(target.tokens, ",")):
                if part[:1] == ["..."]:
                    self._bind(part[-1], value if target.opener == "{" else UNKNOWN, scope)
                elif part:
                    inner = _member(value, part[0] if target.opener == "{" else index)
                    if inner is None and part[1:2] == ["="]:
                        inner = self.block(part[2:], scope)
                    self._bind(part[-1] if part[1:2] == [":"] else part[0], inner, scope)

    def _loop(self, head: list[_Token], body: list[_Token], scope: _Scope) -> None:
        rounds: Any = None
        match head:
            case [_, _, "of", *source]:
                rounds = self.block(source, scope)
            case [_, _, "=", "0", ";", _, "<", *rest] if ";" in rest:
                limit = self.block(rest[: rest.index(";")], scope)
                rounds = list(range(min(limit, _MAX_ROUNDS))) if isinstance(limit, int) else None
        variable = head[1:2]
        self._each(_Function(variable, body, scope), rounds)

    def _each(self, function: Any, items: Any) -> Any:
        if isinstance(items, list):
            pairs = enumerate(items[:_MAX_ROUNDS])
            return [self._call(function, [item, index]) for index, item in pairs]
        with self._branch():
            self._call(function, [UNKNOWN, UNKNOWN])
        return UNKNOWN

    def _expression(self, cursor: _Cursor, scope: _Scope) -> Any:
        first = cursor.peek()
        value = self._operand(cursor, scope)
        while isinstance(operator := cursor.peek(), str) and operator in _OPERATORS:
            cursor.take()
            value = self._combine(operator, value, self._operand(cursor, scope))
        if cursor.skip("?"):
            with self._branch():
                one = self._expression(cursor, scope)
                other = self._expression(cursor, scope) if cursor.skip(":") else UNKNOWN
            return _either(one, other)
        if operator in ("=", "+="):
            is_variable = cursor.tokens[cursor.at - 1] is first
            cursor.take()
            given = self._expression(cursor, scope)
            value = given if operator == "=" else self._combine("+", value, given)
            if is_variable and isinstance(first, str):
                home = next((names for names in scope.maps if first in names), scope)
                home[first] = _either(value, UNKNOWN) if self._branches else value
        return value

    def _combine(self, operator: str, left: Any, right: Any) -> Any:
        if operator in ("??", "||"):
            return left if left not in (None, "") else right
        if operator != "+":
            return UNKNOWN
        if isinstance(left, int) and isinstance(right, int):
            return left + right if left.bit_length() < 64 > right.bit_length() else UNKNOWN
        return self._join([left, right], "")

    def _join(self, parts: list[Any], separator: str) -> str:
        texts = [str(part) if type(part) in (str, int) else UNKNOWN for part in parts]
        self._spend(len(texts), sum(map(len, texts)) + len(separator) * len(texts))
        return separator.join(texts)

    def _operand(self, cursor: _Cursor, scope: _Scope) -> Any:
        while cursor.peek() in _PREFIXES:
            cursor.take()
        value = self._primary(cursor, scope)
        while isinstance(token := cursor.peek(), _Group) or token == ".":
            self._spend()
            if cursor.skip("."):
                name, given = cursor.take(), _inside(cursor.peek(), "(")
                if given is None or isinstance(value, _Global):
                    value = _member(value, name)
                    continue
                value = self._method(value, name, self._list(given, scope))
            elif (given := _inside(token, "(")) is not None:
                value = self._call(value, self._list(given, scope))
            elif (given := _inside(token, "[")) is not None:
                value = _member(value, self.block(given, scope))
            elif _inside(token, "`") is not None:
                value = self._primary(_Cursor([token]), scope)
            else:
                break
            cursor.take()
        return value

    def _primary(self, cursor: _Cursor, scope: _Scope) -> Any:
        token = cursor.take()
        if cursor.skip("=>"):
            parameters = _inside(token, "(")
            return _Function(
                [token] if parameters is None else parameters, cursor.body(",", ";"), scope
            )
        if isinstance(token, _Text):
            return token.value
        if isinstance(token, _Group):
            return self._group(token, scope)
        if token == "function":
            name = cursor.take() if _is_name(cursor.peek()) else ""
            function = _Function(_inside(cursor.take(), "(") or [], cursor.body(), scope)
            self._bind(name, function, scope)
            return function
        if token.isdecimal():
            return int(token)
        if token in scope:
            return scope[token]
        return _CONSTANTS.get(token, _Global(token))

    def _group(self, group: _Group, scope: _Scope) -> Any:
        if group.opener == "(":
            return self.block(group.tokens, scope)
        if group.opener == "[":
            return self._list(group.tokens, scope)
        if group.opener == "`":
            return self._join([self.block([part], scope) for part in group.tokens], "")
        fields: dict[str, Any] = {}
        for part in _split(group.tokens, ","):
            match part:
                case ["...", *source]:
                    spread = self.block(source, scope)
                    self._spend(len(spread) if isinstance(spread, dict) else 1)
                    # The empty key stands for the fields of a tool's result.
                    fields |= spread if isinstance(spread, dict) else {"": spread}
                case [str(name) | _Text(name), ":", *source]:
                    fields[name] = self._value(source, scope)
                case [str(name)]:
                    fields[name] = self._value(part, scope)
        return fields

    def _list(self, tokens: list[_Token], scope: _Scope) -> list[Any]:
        items: list[Any] = []
        for part in _split(tokens, ","):
            is_spread = part[:1] == ["..."]
            value = self._value(part[is_spread:], scope)
            items += value[:_MAX_ROUNDS] if is_spread and isinstance(value, list) else [value]
        return items

    def _value(self, tokens: list[_Token], scope: _Scope) -> Any:
        self._spend(len(tokens) + 1)
        return self._expression(_Cursor(tokens), scope)

    def _call(self, function: Any, arguments: list[Any]) -> Any:
        first = arguments[0] if arguments else None
        if isinstance(function, _Function):
            scope = function.scope.new_child()
            self._bind(_Group("[", function.parameters), arguments, scope)
            return self.block(function.body, scope)
        name = function.name if isinstance(function, _Global) else ""
        calls = self.trace.calls
        if name.startswith("tools."):
            tool = name.removeprefix("tools.")
            calls.append(ToolCall(tool, self._plain(first), self._is_optional, self._guards > 0))
            return f"\ufdd0{len(calls) - 1}\ufdd1"
        if name == "text":
            self.trace.prints.append(Print(self._plain(first), self._is_optional, len(calls)))
        elif name == "Promise.allSettled" and isinstance(first, list):
            self._guard(len(first))
            return [{"status": UNKNOWN, "value": one, "reason": one} for one in first]
        elif name == "Object.entries" and isinstance(first, dict):
            self._spend(len(first))
            return [list(pair) for pair in first.items()]
        elif name == "JSON.stringify" and isinstance(first, str) and "\ufdd0" not in first:
            return self._join([json.dumps(first, ensure_ascii=False)], "")
        elif name in ("JSON.stringify", "String", "Promise.all", "Promise.resolve"):
            return first
        return UNKNOWN

    def _method(self, owner: Any, name: _Token, arguments: list[Any]) -> Any:
        first = arguments[0] if arguments else None
        if name in ("map", "forEach"):
            return self._each(first, owner)
        if name == "then":
            return self._call(first, [owner])
        if name == "catch":
            self._guard(len(owner) if isinstance(owner, list) else 1)
        if isinstance(owner, list) and name == "push":
            owner += arguments
        elif isinstance(owner, list) and name == "join":
            return self._join(owner, first if isinstance(first, str) else ",")
        elif isinstance(owner, str) and name in _KEEPS_TEXT and "\ufdd0" in owner:
            return owner
        elif isinstance(owner, str) and name == "trim":
            return owner.strip()
        elif isinstance(owner, str) and name == "replaceAll":
            match arguments:
                case [str(old), str(new)] if old and "\ufdd0" not in old:
                    return self._join([*owner.split(old)], new)
        return UNKNOWN

    def _guard(self, count: int) -> None:
        """Mark the latest calls as ones whose failures are caught."""
        calls = self.trace.calls
        self._spend(count)
        for index in range(max(len(calls) - count, 0), len(calls)):
            calls[index] = calls[index]._replace(is_guarded=True)

    def _plain(self, value: Any) -> Any:
        """A copy that holds only what JSON can."""
        self._spend(chars=len(value) if isinstance(value, str) else 0)
        if isinstance(value, dict):
            return {name: self._plain(part) for name, part in value.items()}
        if isinstance(value, list):
            return list(map(self._plain, value))
        return UNKNOWN if isinstance(value, _Function | _Global) else value


def _member(owner: Any, key: Any) -> Any:
    if isinstance(owner, list):
        if isinstance(key, int):
            return owner[key] if key < len(owner) else None
        return len(owner) if key == "length" else UNKNOWN
    if not isinstance(key, str):
        return UNKNOWN
    if isinstance(owner, dict):
        return owner.get(key, UNKNOWN)
    if isinstance(owner, _Global):
        return _Global(f"{owner.name}.{key}"[:200])
    result = PLACEHOLDER.fullmatch(owner) if isinstance(owner, str) else None
    if result and result[1] and not result[2]:
        if key in ("output", "exit_code", "session_id"):
            return f"\ufdd0{result[1]}.{key}\ufdd1"
        # A failure that was caught has the result as its message.
        return owner if key == "message" else UNKNOWN
    return UNKNOWN


def _either(one: Any, other: Any) -> Any:
    """Of two values that a branch chooses between, the one that shows a tool's result."""
    for value in (one, other):
        if isinstance(value, str) and any(found[1] for found in PLACEHOLDER.finditer(value)):
            return value
    return UNKNOWN
