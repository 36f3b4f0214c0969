"""Secrets that a statement or a file format gives by position, not straight after a name."""

from __future__ import annotations

from oncebitten.core.regex import regex
from oncebitten.redact.scan import Rule

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.redact.scan import Scan, Span

_AT_QUOTE = r"(?=[\\N]{0,3}[\"'])"
_SECRET_DATA = regex(
    r"\b(?:data|stringData)\"?: ?\{?((?:\n[ \t]{1,40}\"?[\w.-]{1,100}\"?: [^\n]{1,16384}){1,200}+)"
)
_ENTRY = regex(r": \"?([^\s\"{}]{4,16384}+)")


RULES = (
    Rule(
        "sql-identified",
        "password",
        r"(?i)(?<!revision )\bidentified (?:with \w{1,40} )?(?:by|as) (?:password )?"
        rf"(?:{_AT_QUOTE}|(?-i:(?<=BY )))",
        words="identified ",
        marks=" by '| by \"| by \\| as '|user ",
    ),
    Rule(
        "sql-password",
        "password",
        r"(?:(?i:\b(?:with|encrypted|login|(?:user|role) \S{1,80}) password)|\bPASSWORD"
        rf"|(?i:\bset password for \S{{1,160}} ?=)) ?{_AT_QUOTE}",
        words="password '|password \\|password \"|password for ",
    ),
    Rule(
        "netrc",
        "password",
        r"\b(?:machine|login)[ \t]{1,8}\S{1,200}+\s{1,20}password[ \t]{1,8}",
        words="machine |default login",
        marks="password",
    ),
    Rule(
        "pgpass",
        "password",
        r"(?m)(?:^|[\s\"'])[\w.*-]{1,200}+:(?:\d{4,5}|\*):[A-Za-z_*][\w*-]{0,63}+:"
        r"[A-Za-z_*][\w*.-]{0,63}+:([^\s\"']{1,200})",
        words=":5432:|:5433:|:6432:|:*:",
    ),
    Rule(
        "directive",
        "password",
        r"(?:\b(?:requirepass|masterauth|rootpw|bindpw)"
        r"|(?:^|\n|> )(?:AUTH(?: default| PLAIN)?|(?<=> )PASS)) ",
        words="requirepass |masterauth |rootpw |bindpw |> auth |> pass |\nauth ",
    ),
    Rule(
        "login-call",
        "password",
        r"(?:[aA]uth ?= ?|[aA]uth|[cC]redentials?|UserPassword|\.login|\.authenticate|\.basic)[(\[]"
        rf"[^,()\n]{{1,100}}, ?{_AT_QUOTE}",
        words="auth=(|auth = (|auth(|credential(|credentials(|.login(|.authenticate(|.basic(|"
        "userpassword(",
    ),
    Rule(
        "secure-string",
        "password",
        rf"ConvertTo-SecureString (?:-String )?{_AT_QUOTE}",
        words="-securestring",
    ),
)


def find_kubernetes_secrets(scan: Scan) -> list[Span]:
    """Every entry of a Secret's data is one, whatever its name."""
    if "kind: Secret" not in scan.text and '"kind": "Secret"' not in scan.text:
        return []
    return [
        (*entry.span(1), "secret")
        for data in _SECRET_DATA.finditer(scan.text)
        for entry in _ENTRY.finditer(scan.text, *data.span(1))
    ]
