"""The programs that take secrets, and a quick test for text that may run one."""

from __future__ import annotations

from oncebitten.core.regex import regex
from oncebitten.redact.characters import BASE64_URL, positions, split_outside
from oncebitten.redact.scan import SIEVES

#: Programs, subcommand, kind of secret, and where they take it. `|` separates alternatives.
#:
#: A subcommand that starts with `-` is a flag anywhere in the command, and one that starts with
#: `*` is part of any word. The first row that fits decides. What is fed to the program, by a pipe
#: or a file, is always secret. So is:
#:
#: - `2`: each operand after the subcommand from the second on; `last`: the last one
#: - `-x`: that flag's value
#: - `pairs`: the value of each `name=value`; `fields`: the same, but for settings such as `ttl`
#: - `>`: an operand that starts with this sign
#: - `after:word`: what follows that word
#:
#: With `unsure`, only what looks like a password is removed.
PROGRAMS = (
    # Secret stores
    ("vault|bao", "kv put|kv patch", "secret", "pairs"),
    ("vault|bao", "write|patch", "secret", "fields"),
    ("vault|bao", "login|unwrap|unseal|operator unseal", "token", "1 fields"),
    ("vault|bao", "token lookup|token renew|token revoke", "token", "1"),
    ("consul", "kv put", "secret", "2 unsure"),
    ("etcdctl", "put", "secret", "2 unsure"),
    ("etcdctl", "user add|user passwd", "password", "1 unsure"),
    ("nomad", "var put", "secret", "pairs"),
    ("chamber", "write", "secret", "3"),
    ("credstash|berglas", "put|create|update", "secret", "2"),
    ("conjur", "variable set|variable values add", "secret", "2 -v --value"),
    ("credhub", "set", "secret", "-v -w --value"),
    ("akeyless", "create-secret|update-secret-val", "secret", "-v --value"),
    ("bws", "secret create|secret edit", "secret", "2 --value"),
    ("sops", "set", "secret", "3"),
    ("sops", "encrypt|-e|--encrypt", "secret", ""),
    ("dotenvx|fnox", "set", "secret", "2"),
    ("ansible-vault", "encrypt_string|encrypt", "secret", "1"),
    ("kubeseal|systemd-creds|ssh-add|age", "", "secret", ""),
    ("keyctl", "add|padd", "secret", "3"),
    # Clouds and clusters
    ("aws", "ssm put-parameter", "secret", "--value --cli-input-json"),
    ("aws", "secretsmanager", "secret", "--secret-string --secret-binary --cli-input-json"),
    ("aws|gcloud", "kms encrypt", "secret", "--plaintext"),
    ("aws", "configure", "secret", "unsure"),
    ("az", "keyvault secret set", "secret", "--value"),
    ("az", "*appsettings|*connection-string", "secret", "fields"),
    ("gcloud", "secrets|beta secrets|alpha secrets", "secret", ""),
    ("oci", "vault secret", "secret", "--secret-content-content"),
    ("kubectl|oc|k", "create secret", "secret", "--from-literal"),
    ("kubectl|oc|k", "patch secret|patch secrets", "secret", "-p --patch"),
    ("oc", "set data", "secret", "pairs"),
    ("docker|podman|nerdctl", "secret create", "secret", ""),
    ("pulumi", "--secret", "secret", "last pairs"),
    ("mc|mcli", "alias set|config host add", "secret", "4"),
    ("mc|mcli", "admin user add", "secret", "3"),
    ("cf", "auth|create-user", "password", "2"),
    ("curl", "*/secret", "secret", "-d --data --data-raw --data-binary --json"),
    # Forges and hosting platforms
    ("gh", "secret set", "secret", "2 -b --body"),
    ("gh", "*/secrets/", "secret", "fields"),
    ("glab", "variable set|variable update", "secret", "2 -v --value"),
    ("git", "credential|credential-store|credential-cache|credential-osxkeychain", "secret", ""),
    ("travis", "encrypt", "secret", "1 pairs"),
    ("travis|convex|netlify|ntl|deno", "env set|env add|env:set", "secret", "2 pairs"),
    ("vercel|vc", "env add|env update", "secret", "--value"),
    ("eas", "env:create|env:update|env:set", "secret", "--value"),
    ("heroku|dokku|firebase", "config:set|config:add|functions:config:set", "secret", "fields"),
    ("railway", "variables|variable", "secret", "fields"),
    ("wrangler", "secret|pages secret|versions secret", "secret", "pairs"),
    ("koyeb", "secrets create|secrets update", "secret", "-v --value"),
    ("dotnet", "user-secrets set", "secret", "2"),
    # Password managers
    ("op", "item create|item edit|document create|signin|account add", "secret", "fields"),
    ("bw", "login", "password", "2"),
    ("bw", "unlock", "password", "1"),
    ("bw", "encode|create|edit", "secret", ""),
    ("pass|gopass|passage|lpass|rbw", "insert|add|edit", "secret", ""),
    ("keepassxc-cli", "", "password", ""),
    ("secret-tool|keyring", "store|set", "secret", ""),
    # Accounts and logins
    ("chpasswd|chgpasswd|newusers", "", "login", ""),
    ("passwd|smbpasswd|kpasswd|vncpasswd|saslpasswd2|kinit|cryptsetup", "", "password", ""),
    ("su|keytool|sshpass", "", "password", "unsure"),
    ("samba-tool", "user create|user add", "password", "2"),
    ("kadmin|addprinc|cpw", "-pw", "password", "-pw"),
    ("htpasswd|mosquitto_passwd", "-b", "password", "last"),
    ("htpasswd|htdigest", "", "password", ""),
    ("mkpasswd", "", "password", "1"),
    ("openssl", "passwd", "password", "1"),
    ("slappasswd|ldappasswd", "", "password", "-s -a"),
    ("doveadm", "pw", "password", "-p"),
    ("caddy", "hash-password", "password", "-p --plaintext"),
    ("x11vnc", "-storepasswd", "password", "after:-storepasswd"),
    ("wpa_passphrase", "", "password", "2"),
    ("nmcli", "", "password", "after:password after:wifi-sec.psk"),
    ("networksetup", "-setairportnetwork", "password", "3"),
    ("dscl", "-passwd|-authonly", "password", "last"),
    ("net", "user|use", "password", "2"),
    ("rclone", "obscure", "password", "1"),
    ("rclone", "config create|config update|config password", "password", "after:pass"),
    ("cargo|wandb", "login", "token", "1"),
    ("ngrok", "authtoken|config add-authtoken|config add-api-key", "token", "1"),
    ("poetry", "*pypi-token.|*http-basic.", "token", "last"),
    ("composer", "*-oauth.|*-token.|*http-basic.|*bearer.", "token", "last"),
    # Databases and brokers
    ("redis-cli|valkey-cli|keydb-cli", "auth", "password", "last"),
    ("redis-cli|valkey-cli|keydb-cli", "hello 2 auth|hello 3 auth", "password", "2"),
    ("redis-cli|valkey-cli|keydb-cli", "acl setuser", "password", ">"),
    ("redis-cli|valkey-cli|keydb-cli", "migrate", "password", "after:AUTH after:auth"),
    ("redis-cli|valkey-cli|keydb-cli", "--askpass", "password", ""),
    ("grafana-cli|grafana", "*reset-admin-password", "password", "last"),
    ("mysqladmin|mariadb-admin", "password", "password", "1"),
    ("rabbitmqctl", "add_user|change_password|authenticate_user", "password", "2"),
    ("neo4j-admin", "set-initial-password|dbms set-initial-password", "password", "1"),
    # How a Basic header or a Kubernetes Secret is made by hand
    ("base64", "-d|--decode", "", ""),
    ("base64", "", "login", "unsure"),
)
#: A subcommand with one of these belongs to a program that takes secrets, known or not.
NOUNS = {
    **dict.fromkeys(("password", "passwd", "passphrase", "login"), "password"),
    **dict.fromkeys(("secret", "credential", "creds", "keychain", "keyring"), "secret"),
    **dict.fromkeys(("token", "apikey", "api-key", "api_key"), "token"),
}
#: With one of these as well, it may take them as arguments.
VERBS = "set put add create update store save insert write edit change reset rotate import login"

ROWS_BY_PROGRAM: dict[str, list[tuple[str, str, str]]] = {}
for _programs, *_row in PROGRAMS:
    for _program in _programs.split("|"):
        ROWS_BY_PROGRAM.setdefault(_program, []).append((_row[0], _row[1], _row[2]))

_KNOWN = frozenset(ROWS_BY_PROGRAM)
_NOUN = f"(?:{'|'.join(NOUNS)})"
_VERB = f"(?:{VERBS.replace(' ', '|')})"
_NOUN_AND_VERB = regex(
    rf"login |{_NOUN}s?(?:[ :_-][a-z-]{{1,20}}+){{0,2}}?[ :_-]{_VERB}\b"
    rf"|{_VERB}(?:[ :_-][a-z]{{1,20}}+){{0,2}}?[ :_-]?{_NOUN}"
)
_REACH_CHARS = 40
_nouns_for = SIEVES.add(tuple(NOUNS), lambda noun: [noun])
_PRINTS = ("echo ", "printf ", "<<")
_FEEDS = (*_PRINTS, "|", "<", "stdin", "sudo ", "-fd", "-file -")


def may_take_a_secret(lower: str, *, is_command: bool) -> bool:
    """False of most text, and never of a command that gives a secret to a program."""
    words = split_outside(lower, BASE64_URL)
    is_fed = any(map(lower.__contains__, _FEEDS if is_command else _PRINTS))
    for program in _KNOWN.intersection(words):
        for subcommands, _, places in ROWS_BY_PROGRAM[program]:
            for subcommand in subcommands.split("|") if places or is_fed or is_command else ():
                if all(_holds(lower, words, word) for word in subcommand.split()):
                    return True
    if nouns := [noun for noun in _nouns_for(lower) if noun in lower]:
        return is_fed or any(
            _NOUN_AND_VERB.search(lower, max(at - _REACH_CHARS, 0), at + _REACH_CHARS)
            for noun in nouns
            for at in positions(lower, noun)
        )
    is_to_a_key_file = "key" in lower and ">" in lower
    return is_fed and ("stdin" in lower or "sudo" in words or is_to_a_key_file)


def _holds(lower: str, words: list[str], word: str) -> bool:
    return word in words if word.isalpha() else word.lstrip("*-") in lower
