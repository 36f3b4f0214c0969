"""Word a variable whose value was not kept: by its name and its kind of value. Light."""

from __future__ import annotations

from oncebitten.core.regex import regex

_KINDS_OF_VALUE = {
    "temp-path": "a temporary folder",
    "path": "a path",
    "number": "a number",
    "boolean": "a boolean",
    "url": "a URL",
}
#: Where the value showed no kind, the end of the variable's name may. The first that fits counts.
_KINDS_BY_NAME = (
    (("OPTIONS", "OPTS", "FLAGS", "ARGS"), "command-line flags"),
    (("ENV", "PROFILE", "REGION", "USER", "NAME", "MODE", "LEVEL"), "a name"),
    (("PATH", "DIR", "HOME", "ROOT", "FILE"), "a path"),
    (("URL", "URI", "DSN", "PROXY"), "a URL"),
    (("HOST",), "a host's name"),
    (("TOKEN", "KEY", "SECRET", "PASSWORD"), "your own secret"),
    (("",), "a suitable value"),
)
_ASSIGNMENT = regex(
    r"(?P<lead>(?:\b(?:export|env) )?)\b(?P<name>[A-Za-z_]\w{0,80})="
    r"[\"']?\[REDACTED:(?P<kind>[a-z-]{1,32})\][\"']?(?P<gap>(?:;| &&)? (?=[\w./$]))?"
)


def kind_of_value(name: str, kind: str) -> str:
    """`kind` is the placeholder's. With none, advice would read as if any value would do."""
    by_name = next(told for ends, told in _KINDS_BY_NAME if name.upper().endswith(ends))
    return _KINDS_OF_VALUE.get(kind, by_name)


def without_placeholders(advice: str) -> str:
    """Advice in which no `NAME=[REDACTED:…]` poses as something to type."""
    settings, pieces, at = {}, [], 0
    for found in _ASSIGNMENT.finditer(advice) if "[REDACTED:" in advice else ():
        before = advice[: found.start()]
        settings[found["name"]] = kind_of_value(found["name"], found["kind"])
        # Before a command it can simply go. Elsewhere the sentence needs its name.
        starts_command = before.count("`") % 2 or before.lower().strip() in ("", "run", "use")
        is_prefix = found["gap"] and (starts_command or (at and at == found.start()))
        stays = "" if is_prefix else f"{found['lead']}{found['name']}{found['gap'] or ''}"
        pieces += [advice[at : found.start()], stays]
        at = found.end()
    if not settings:
        return advice
    rest = ("".join(pieces) + advice[at:]).strip()
    told = " and ".join(f"`{name}` to {kind}" for name, kind in settings.items())
    return (
        f"Set {told}, then: {rest}"
        if pieces[1::2] == [""] * len(settings)
        else f"{rest} (set {told})"
    )
