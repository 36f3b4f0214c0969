"""Secrets that a program takes by a short flag, or as a setting.

A long flag such as `--password` names its value, so it is a field. What needs the command to be
parsed, such as a position or a pipe, is left to `invocations`.
"""

from __future__ import annotations

from oncebitten.redact import names
from oncebitten.redact.randomness import looks_generated
from oncebitten.redact.scan import Rule, after, unless_explaining

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# The words between a program and its flag, within one command.
_GAP = r"(?>\\\n|'[^'\n]{0,400}'|\"[^\"\n]{0,400}\"|[^\n|;&]){0,400}?"
# Between two arguments: on a command line, or in a list as a traceback prints it.
_NEXT = r"(?:[\"'], ?|[ \t]{1,8}+(?:\\\n[ \t]{0,40}+)?+)"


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
    Rule("sshpass", "password", rf"\bsshpass{_NEXT}[\"']?-p{_NEXT}?", words="sshpass"),
    Rule(
        "redis-script",
        "password",
        r"(?i)(?:^|[\n\"']|\\n|echo |> )auth (?:[\w.-]{1,64} (?=[^\s|]))?[\"']?"
        r"([^\s\"'\\]{1,512}+)(?=[\"'\\\n]| \||$)",
        words="redis|valkey|keydb|6379",
        marks="auth ",
    ),
    Rule(
        "setting",
        "secret",
        r"\b(?:configure set|config(?: set| --\w{1,9}){1,3}|git config"
        r"|ENV|setx|setenv|set -g?x) (?:-[\w-]{1,12} ){0,3}"
        r"([\w./:@-]{1,200}+ {1,4}"
        r"(?:'[^'\n]{1,4096}'|\"[^\"\n]{1,4096}\"|(?!-)[^\s;&|<>\"']{1,4096}))",
        words="configure set|config set|config --|git config|setx |setenv |\nenv |set -x|set -gx",
        marks="key|token|secret|pass|auth",
        narrow=_value_of_secret_setting,
    ),
)
