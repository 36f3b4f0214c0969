"""Credentials in URLs, connection strings and headers."""

from __future__ import annotations

from oncebitten.core.regex import regex
from oncebitten.redact import names
from oncebitten.redact.characters import line_after, positions
from oncebitten.redact.harmless import explains, is_stand_in
from oncebitten.redact.randomness import looks_generated
from oncebitten.redact.scan import Rule, where

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.redact.scan import Scan, Span

_COOKIE = regex(
    r"([^\s=;\"']{1,100})=(?:\\?\"(?=\w))?([^\s;\"'\\]{1,8192}+)(?:\\?\"(?=;))?;? {0,4}"
)
_COOKIE_LEAD = regex(
    r"(?i)cookies?[\\\"']{0,4} ?[:=][ \[\\\"']{1,6}|cookie:|--cookie[ =][\"']?| -b ?[\"']?"
)
_HOST_AND_PATH = regex(
    r"@(?:[a-z0-9.-]{1,200}\.[a-z]{2,20}|localhost|[\d.]{7,15}|[a-z][a-z0-9-]{0,60}(?=:\d))"
    r"(?::\d{1,5})?[/?,']"
)
_COOKIE_ATTRIBUTES = ("path", "domain", "expires", "max-age", "samesite", "priority")
_HEADER_VALUE = r"[\w.~+/=$-][\w.~+/=:|%!*@#$-]{0,16384}+"


def _is_credential(value: str) -> bool:
    """Not the next word of a sentence, nor the first parameter of a challenge."""
    core = value.rstrip(".:")
    is_word = core.replace("-", "").isalpha() and (core[1:].islower() or core.isupper())
    is_parameter = value.endswith("=") and value[:-1].replace("_", "").isalpha() and len(value) < 20
    return looks_generated(core, 12) or not (is_word or is_parameter or len(core) < 6)


def _has_userinfo(scan: Scan) -> bool:
    return "@" in scan.text and any(
        "@" in word.replace("\\", "").partition("://")[2]
        for word in scan.text.split()
        if "@" in word
    )


def _password_of_userinfo(value: str) -> tuple[int, int] | None:
    # In host:8080/@scope/name and host:8080?to=a@b, the colon starts a port.
    port = value.partition("/")[0].partition("?")[0]
    if port != value and port.isdigit():
        return None
    # The password may hold an @ or a /, and so may the path, as in repo.git@v1.
    for at in positions(value, "@"):
        if _HOST_AND_PATH.match(value, at):
            return 0, at
    return 0, len(value)


RULES = (
    Rule(
        "url-password",
        "password",
        r"(?::|%3A)(?:\\?/){2}[^\s:/\"'\[]{0,256}+:"
        r"((?:(?!://)[^\s\"]){1,512})@(?=[\w\[$%{<\0/.-])",
        words="://|:\\/",
        gate=_has_userinfo,
        narrow=_password_of_userinfo,
    ),
    Rule(
        "url-token",
        "token",
        r"://([\w.~%+=-]{12,512}+)(?::[^\s@/]{0,40})?@",
        words="://",
        gate=_has_userinfo,
        narrow=where(looks_generated),
    ),
    Rule(
        "schemeless-password",
        "password",
        r"(?<![^\s\"'=])(?!mailto:)[\w.-]{1,64}+:([^\s/@:\"']{6,128}+)@[\w.-]{1,200}+:\d{2,5}\b",
        words="@",
        marks=":3128|:8080|:5432|:3306|:6379|:27017|:5672|:1080",
    ),
    Rule(
        "encoded-url-password",
        "password",
        r"(?i)%3A%2F%2F[\w.-]{0,64}+%3A([\w.%~!*-]{1,256}?)%40",
        words="%3a%2f%2f",
    ),
    Rule(
        "encoded-field",
        "secret",
        r"(?i)(?:password|passwd|secret|token|api_?key)%22(?:%3A|:)(?:%20|\+)?%22"
        r"((?:(?!%22)[\w.%~!*+-]){1,512}+)",
        words="%22%3a|%22:",
    ),
    Rule("go-dsn", "password", r"\w:(?!//)([^\s\"']{1,128}?)@(?:tcp|unix)\(", words="@tcp(|@unix("),
    Rule(
        "oracle-login",
        "password",
        r"(?:oracle:\w{3,4}:|\b(?:sqlplus|expdp|impdp|sqlldr) (?:-\w{1,9} ){0,4})[\"']?\w{1,64}/"
        r"([^\s@'\"]{1,128})",
        words="oracle:|sqlplus|expdp|impdp|sqlldr",
    ),
    Rule(
        "webhook",
        "webhook",
        r"(?:hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks"
        r"|\.office\.com/webhook(?:b2)?|hooks\.zapier\.com/hooks/catch|hc-ping\.com"
        r"|maker\.ifttt\.com/[\w/]{1,80}/key)/([\w/@-]{8,512})",
        words="hooks.slack|/api/webhooks|.office.com/|hooks.zapier|hc-ping|maker.ifttt",
    ),
    Rule(
        "key-in-path",
        "token",
        r"/(?:keys?|tokens?|(?:web)?hooks?|infura\.io/v3)/([0-9a-f-]{32,128}+)(?![\w.])",
        words="/key/|/keys/|/token/|/tokens/|hook/|hooks/|infura.io",
        marks="://",
    ),
    Rule(
        "custom-header",
        "token",
        r"(?i)(?:(?:-H|--header) ?[\"']|> )x-[\w-]{1,60}+(?<!-id)(?<!sha)(?<!sha256)(?<!hash): ?"
        r"([\w+/=-]{16,4096}+)",
        words="-h 'x-|-h \"x-|--header 'x-|--header \"x-|> x-",
        narrow=where(looks_generated),
    ),
    Rule(
        "query",
        "token",
        r"[?&](?:code|appid|ticket|hash|k|t)=([\w.~%+/=-]{16,4096})",
        words="://",
        marks="code=|appid=|ticket=|hash=|?k=|?t=",
        narrow=where(looks_generated),
    ),
    Rule(
        "authorization",
        "authorization",
        r"(?i)authorization[\\\"'\]]{0,4} ?(?:=>|[:=,：])[ \[\\\"'`]{0,8}"
        r"(?:(?:basic|bearer|token|bot|api-?key|key|negotiate|ntlm|ssws|oauth|dpop|splunk) "
        r"|[\w-]{2,30} (?=[\w+/-]{24}))"
        rf"({_HEADER_VALUE})",
        words="authorization",
        narrow=where(lambda value: _is_credential(value) or not explains(value)),
    ),
    Rule(
        "bearer",
        "token",
        rf"(?i)\bbearer(?: {{1,4}}|%20)({_HEADER_VALUE})",
        words="bearer",
        narrow=where(_is_credential),
    ),
    Rule(
        "basic",
        "authorization",
        r"\bBasic ([A-Za-z0-9+/]{8,4096}+={0,2})",
        words="basic ",
        narrow=where(lambda value: looks_generated(value, 12) or value.endswith("=")),
    ),
    Rule(
        "digest",
        "authorization",
        r"\bresponse=\\?\"([0-9a-f]{32,64})",
        words="digest ",
        marks="response=",
    ),
)


def find_cookies(scan: Scan) -> list[Span]:
    text, spans, at = scan.text, [], 0
    leads = positions(scan.lower, "cookie") + (positions(text, " -b") if "curl" in text else [])
    for lead_at in sorted(leads):
        if lead_at < at or "=" not in line_after(text, lead_at):
            continue
        lead = _COOKIE_LEAD.search(text, max(lead_at - 2, 0), lead_at + 24)
        at = lead.end() if lead else at
        while lead and (cookie := _COOKIE.match(text, at)):
            name, value, at = cookie[1], cookie[2], cookie.end()
            is_setting = len(value) < 8 and not names.classify(name)[0]
            if not (is_setting or name.lower() in _COOKIE_ATTRIBUTES or is_stand_in(value)):
                spans.append((*cookie.span(2), "cookie"))
    return spans
