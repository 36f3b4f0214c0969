"""Values that are no secret, though they stand where one would."""

from __future__ import annotations

from oncebitten.redact.characters import ALPHANUMERIC, LETTERS, run_end, split_outside
from oncebitten.redact.names import words_of
from oncebitten.redact.placeholders import HIDDEN
from oncebitten.redact.randomness import oddness
from oncebitten.redact.values import substitution_end

# What a message or a type annotation puts after "password:".
_EXPLAINING = """
    a an the is are was not no yes none null nil undefined true false on off empty unset set blank
    missing required optional invalid incorrect wrong bad expired revoked denied rejected failed
    failure error unknown unauthorized forbidden malformed mismatch ok valid present absent found
    must should cannot can could does did has may will too please and or to for from in with when
    if of as at be by it this that you your use using only instead requires expected unexpected
    authentication permission connection unable flag option argument parameter field value command
    string str number int integer bool boolean bytes any text varchar char object void never
    await new typeof function async lambda self include omit same origin write read inherit
    hidden redacted masked filtered sensitive provided enabled disabled default auto stdin prompt
    sorry try again enter
"""
_PATH_STARTS = ("/", "./", "../", "~/", ".\\", "..\\", "$HOME", "${HOME}", "$PWD", "${PWD}")


def explains(text: str) -> bool:
    """Whether the text is made only of words such as `expired`, `not set` or `string`."""
    words = split_outside(text.lower(), LETTERS)
    return (
        bool(words)
        and not text.strip(LETTERS + " <>()[]|?.,:;-_")
        and all(f" {word} " in _EXPLAINING or f" {word}\n" in _EXPLAINING for word in words)
    )


def is_reference(value: str, *, any_name: bool = False) -> bool:
    """Whether it is only `$NAME`, `${NAME}` or `$(command)`, once or more.

    Unless `any_name`, `$xK9q` is taken for a password that starts with a dollar.
    """
    at = 0
    while value.startswith("$", at):
        if value.startswith(("$(", "${"), at):
            end = substitution_end(value, at)
            default = value[at:end].partition(":-")[2] if value[at + 1] == "{" else ""
            if end < 0 or default[:1] not in "}$":
                return False
        else:
            end = run_end(value, at + 5 if value.startswith("$env:", at) else at + 1, _NAME)
            name = value[at + 1 : end]
            if not name and value[end : end + 1] in tuple("?!$@#*"):
                end += 1
            elif not (name and (any_name or _is_usual_name(name))):
                return False
        at = end
    return at == len(value) > 0


_NAME = ALPHANUMERIC + "_"


def _is_usual_name(name: str) -> bool:
    return name.isupper() or len(name) < 4 or (oddness(name) < 0.3 and not name[-1].isdigit())


def is_stand_in(value: str) -> bool:
    """Whether it is a mask, a template's slot or a reference: `***`, `<token>`, `{{ key }}`."""
    if not value.strip(HIDDEN + "*xX.•…-_ \t\n\\{}[]()<>|=:,") or is_reference(value):
        return True
    if value in ("%s", "%q", "%v", "?", "$", "#") or value.lstrip("\\$").startswith("{{"):
        return True
    if value.endswith(("***", "...", "xxxx")) and value.rstrip("*.x").endswith(("-", "_")):
        return len(value.rstrip("*.x")) < 12  # only a vendor's prefix is left
    if value.startswith("\\$"):
        return is_reference(value[1:])
    is_slot = value[0] + value[-1] in ("<>", "{}", "[]", "%%", "()") or value[:2] in ("%(", "#{")
    if is_slot or words_of(value[:8])[:1] == ["your"]:
        return not value.strip(LETTERS + "<>{}[]()%#_-. '\"") and oddness(value) < 0.3
    return False


def is_path(value: str) -> bool:
    is_rooted = value.startswith(_PATH_STARTS) or value[1:3] in (":\\", ":/")
    is_one_random_part = value.count("/") == 1 and "." not in value and oddness(value) >= 0.4
    return value in (".", "..", "~") or (is_rooted and not (is_base64(value) or is_one_random_part))


def is_base64(text: str) -> bool:
    """Whether its slashes are chance, as in a key, rather than those of a path."""
    if len(text) < 16 or text.strip(ALPHANUMERIC + "+/="):
        return False
    capitals = sum(map(str.isupper, text[:200])) / len(text[:200])
    return 0.15 < capitals < 0.8 and oddness(text) >= 0.45
