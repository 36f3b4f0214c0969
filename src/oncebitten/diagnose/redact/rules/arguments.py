"""Secrets that a program takes by a short flag, by position, or on its standard input.

A long flag such as `--password` names its value, so it is a field.
"""

from __future__ import annotations

from oncebitten.diagnose.redact import names
from oncebitten.diagnose.redact.randomness import looks_generated
from oncebitten.diagnose.redact.rule import Rule, after, unless_explaining

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# The words between a program and its flag, within one command.
_GAP = r"(?>\\\n|'[^'\n]{0,400}'|\"[^\"\n]{0,400}\"|[^\n|;&]){0,400}?"
# Between two arguments: on a command line, or in a list as a traceback prints it.
_NEXT = r"(?:[\"'], ?|[ \t]{1,8}+(?:\\\n[ \t]{0,40}+)?+)"
_WORD = r"[^\s|;&]{1,200}+"
_STDIN_READERS = (
    r"(?:--[\w-]{0,20}(?:password|passphrase|token|secret|key)-(?:stdin|fd)|--with-token"
    r"|\bsudo -\w{0,3}S|\bchpasswd|(?:(?<=\| )|sudo )passwd\b"
    r"|\b(?:secrets?|env) (?:set|put|add|create)\b"
    r"|\b(?:vault|docker|podman) login|\bkinit\b|\bcryptsetup\b|-pass(?:in)? stdin)"
)
_STDIN_WORDS = "-stdin|-fd|--with-token|sudo -|passwd|secret|env add|login|kinit|cryptsetup| stdin"
_ECHO = r"\b(?:echo|printf)(?: -[ne]{1,2}| [\"']?%s(?:\\n)?[\"']?){0,2} "
_ECHOED = r"[\"']?+((?<=')[^'\n]{1,4096}+|(?<=\")[^\"\n]{1,4096}+|[^\s|\"']{1,4096}+)[\"']?"


def _flag(
    programs: str,
    flags: str,
    *,
    subcommand: str = "",
    joined_only: bool = False,
    narrow: Callable[[str], tuple[int, int] | None] = unless_explaining,
) -> Rule:
    separator = (
        r"(?![\s,]|[\"'][,\]])" if joined_only else rf"(?:{_NEXT}(?!-\w\b)|=|(?<=-\w)(?!\s))"
    )
    gap = f"{_GAP}(?:{subcommand}){_GAP}" if subcommand else _GAP
    return Rule(
        f"{programs.partition('|')[0]} {flags.partition('|')[0]}",
        "password",
        rf"\b(?:{programs})\b{gap}(?<=[\s\"'])(?:{flags}){separator}",
        gate=lambda scan: scan.holds_any(subcommand),
        words="|".join(name + end for name in programs.split("|") for end in " '\"."),
        marks="|".join(lead + flag for lead in " '\"" for flag in flags.lower().split("|")),
        narrow=narrow,
    )


def _secret_of_login(login: str) -> tuple[int, int] | None:
    """Many APIs take their key as the user's name."""
    is_key = looks_generated(login.partition(":")[0])
    return (0, len(login)) if is_key else after(":")(login)


def _value_of_secret_setting(pair: str) -> tuple[int, int] | None:
    name, _, value = pair.partition(" ")
    if names.classify(name)[1] < names.LIKELY and not name.endswith("key_id"):
        return None
    start = len(pair) - len(value.lstrip(" \"'"))
    return start, max(start, len(pair.rstrip("\"'")))


RULES = (
    _flag(
        "mysql|mariadb|mysqldump|mysqladmin|mysqlimport|mysqlsh|mysqlcheck", "-p", joined_only=True
    ),
    _flag("7z|7za|7zz|unrar|rar", "-p", joined_only=True),
    Rule(
        "curl -u",
        "password",
        rf"\bcurl\b{_GAP}(?<=[\s\"'])(?:-[a-zA-Z]{{0,5}}[uU]|--(?:proxy-)?user|--cert|-E)"
        rf"(?:{_NEXT}|=|(?<=[uU]))",
        words="curl",
        marks="u |u'| -u|-user|--cert| -e ",
        narrow=_secret_of_login,
    ),
    _flag("http|https|xh", "-a|--auth", narrow=after(":")),
    _flag("lftp", "-u", narrow=after(",")),
    _flag("smbclient|rpcclient", "-U|--user", narrow=after("%")),
    _flag("redis-cli|valkey-cli|keydb-cli|redis-benchmark", "-a"),
    _flag("mongo|mongosh|mongodump|mongorestore|mongoexport|mongoimport", "-p"),
    _flag("cqlsh|cypher-shell|useradd|usermod|twine|rabbitmqadmin|jarsigner", "-p"),
    _flag("docker|podman|buildah|nerdctl|helm|oras|skopeo|az|oc|cf", "-p", subcommand="login"),
    _flag("sqlcmd|bcp|osql|isql|zip|unzip|mosquitto_pub|mosquitto_sub|ipmitool", "-P"),
    _flag("ldapsearch|ldapadd|ldapmodify|ldapdelete|ldapwhoami|ldappasswd", "-w"),
    _flag("ssh-keygen", "-N|-P"),
    _flag("openssl", "-k|-K"),
    _flag("security", "-p|-P|-w", subcommand="-keychain |-password | import "),
    _flag("nuget", "-k"),
    _flag("signtool|schtasks", "/p|/rp"),
    _flag("snmpwalk|snmpget|snmpset|snmpbulkwalk", "-c|-A|-X"),
    _flag("gh", "-b|--body", subcommand="secret set"),
    _flag("aws|az", "--value", subcommand="put-parameter|secret set"),
    Rule(
        "kubectl --from-literal",
        "secret",
        r"--from-literal[= ][\"']?[\w.-]{1,100}=",
        words="--from-literal",
        marks=" secret ",
    ),
    Rule("mysqladmin", "password", rf"\bmysqladmin{_GAP} password ", words="mysqladmin"),
    Rule("sshpass", "password", rf"\bsshpass{_NEXT}[\"']?-p{_NEXT}?", words="sshpass"),
    Rule(
        "htpasswd",
        "password",
        rf"\bhtpasswd -(?:(?=\w{{0,5}}n)\w{{0,5}}b\w{{0,5}}|\w{{0,5}}b\w{{0,5}} {_WORD}) {_WORD} ",
        words="htpasswd -",
    ),
    Rule(
        "rabbitmqctl",
        "password",
        rf"\b(?:add_user|change_password|authenticate_user) {_WORD} ",
        words="rabbitmqctl",
    ),
    Rule(
        "vault login", "token", r"\bvault (?:login|operator unseal) (?!-|\w{1,20}=)", words="vault "
    ),
    Rule(
        "cargo login",
        "token",
        r"\b(?:cargo login|add-authtoken) (?!-)",
        words="cargo login|add-auth",
    ),
    Rule(
        "setting",
        "secret",
        r"\b(?:configure set|config(?: set| --\w{1,9}){1,3}|git config|secrets? set|env add"
        r"|ENV|setx|setenv|set -g?x) (?:-[\w-]{1,12} ){0,3}"
        r"([\w./:@-]{1,200}+ {1,4}"
        r"(?:'[^'\n]{1,4096}'|\"[^\"\n]{1,4096}\"|(?!-)[^\s;&|<>\"']{1,4096}))",
        words="configure set|config set|config --|git config|secret set|secrets set|"
        "env add|setx |setenv |\nenv |set -x|set -gx",
        marks="key|token|secret|pass|auth",
        narrow=_value_of_secret_setting,
    ),
    Rule(
        "piped",
        "password",
        rf"{_ECHO}{_ECHOED} ?\|{_GAP}{_STDIN_READERS}",
        words=_STDIN_WORDS,
        marks="echo |printf ",
    ),
    Rule(
        "piped to base64",
        "password",
        rf"{_ECHO}{_ECHOED} ?\| ?base64(?! --?[dD])",
        words="base64",
        marks="echo |printf ",
        narrow=after(":"),
    ),
    Rule(
        "written to a file",
        "secret",
        rf"{_ECHO}{_ECHOED} ?>{{1,2}} ?"
        r"\S{0,200}?(?:token|secret|passw(?:or)?d|key)(?:\.txt)?(?!\S)",
        words="echo |printf ",
        marks="token|secret|passw|key",
        gate=lambda scan: ">" in scan.text.replace("2>", ""),
    ),
    Rule(
        "here-string", "password", rf"{_STDIN_READERS}{_GAP}<<< ?", words=_STDIN_WORDS, marks="<<<"
    ),
    Rule(
        "here-document",
        "password",
        rf"{_STDIN_READERS}{_GAP}<<-? ?[\"']?\w{{1,20}}[\"']?\n(\S{{1,4096}}+)\n",
        words=_STDIN_WORDS,
        marks="<<",
    ),
)
