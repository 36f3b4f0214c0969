"""What the name of a field, flag or variable says about its value."""

from __future__ import annotations

from oncebitten.core.cache import cached
from oncebitten.redact.characters import LETTERS, split_outside

#: The value is secret only if it looks generated: `key`, `session`, `token_id`.
WEAK = 1
#: The value is secret unless it reads as words: `token`, `auth`.
LIKELY = 2
#: The value is secret unless it is plainly something else: `password`, `api_key`.
CERTAIN = 3

# How a name ends, without its punctuation. The first that fits decides.
_ENDINGS = (
    ("password", CERTAIN, "password passwd passphrase passcode passwort pswd pwd mnemonic"),
    ("password", CERTAIN, "seedphrase recoveryphrase recoverycode passwordconfirmation"),
    ("password", CERTAIN, "storepass keypass sshpass requirepass masterauth passin passout"),
    ("password", CERTAIN, "dbpass userpass adminpass rootpass smtppass rootpw bindpw"),
    ("password", CERTAIN, "kennwort motdepasse contrasena senha wachtwoord losenord salasana"),
    ("password-hash", LIKELY, "passwordhash passworddigest"),
    ("private-key", LIKELY, "privatekey privkey keydata"),
    ("api-key", CERTAIN, "apikey accesskey secretkey appkey applicationkey accountkey authkey"),
    ("api-key", CERTAIN, "licensekey subscriptionkey masterkey encryptionkey signingkey"),
    ("api-key", CERTAIN, "secretkeybase presharedkey sharedkey"),
    ("token", CERTAIN, "accesstoken authtoken apitoken refreshtoken privatetoken bearertoken"),
    ("secret", CERTAIN, "clientsecret apisecret appsecret jwtsecret sessionsecret webhooksecret"),
    ("token", WEAK, "pagetoken nexttoken continuationtoken"),
    ("token", LIKELY, "token jwt bearer"),
    ("secret", LIKELY, "secret secretstring"),
    ("credential", LIKELY, "credential credentials creds authorization"),
    ("cookie", LIKELY, "cookie sessid"),
    ("signature", WEAK, "signature hmac"),
    ("session", WEAK, "session sessionid"),
)
_SPLIT_ENDINGS = [(kind, strength, tuple(text.split())) for kind, strength, text in _ENDINGS]
# Short enough to end other words ("bypass", "monkey"), so they count only as a whole word.
_LAST_WORDS = {
    "pass": ("password", LIKELY),
    "pw": ("password", CERTAIN),
    "psk": ("password", CERTAIN),
    "pin": ("password", LIKELY),
    "licence": ("api-key", WEAK),
    "license": ("api-key", WEAK),
    "otp": ("password", LIKELY),
    "totp": ("password", LIKELY),
    "auth": ("credential", LIKELY),
    "oauth": ("credential", LIKELY),
    "pat": ("token", WEAK),
    "sid": ("token", WEAK),
    "key": ("api-key", WEAK),
    "keys": ("api-key", WEAK),
    "tokens": ("token", WEAK),
    "secrets": ("secret", WEAK),
    "passwords": ("password", WEAK),
    "salt": ("secret", WEAK),
    "pepper": ("secret", WEAK),
    "sig": ("signature", WEAK),
}
#: Every English name that `classify` knows holds one of these.
STEMS = (
    *("pass", "pw", "pswd", "key", "token", "secret", "auth", "cred", "cookie", "sess", "sig"),
    *("jwt", "bearer", "hmac", "salt", "pepper", "psk", "pin", "otp", "pat", "sid", "mnemonic"),
    *("phrase", "recovery", "licen"),
)
_SWITCHES = "no ask with use skip is has show hide allow prompt enable disable"
PUBLIC_KEYS = (
    "cache primary foreign public pub idempotency partition sort object host gpg row routing "
    "restore dedupe lock query index unique duplicate"
)
_ABOUT_A_SECRET = (
    "file path dir url uri name names type arn count length size fingerprint sha hash "
    "policy timeout ttl expiry mode env header prefix "
    "digest ref version stdin endpoint provider method"
)
_STILL_THE_SECRET = "value val str string text plain raw b prod production staging dev old new"


def words_of(name: str) -> list[str]:
    """`dbPassword2` and `DB_PASSWORD` both give `["db", "password"]`."""
    if not (name.islower() or name.isupper()):
        name = "".join(
            f" {char}" if char.isupper() and before.islower() else char
            for before, char in zip(f" {name}", name, strict=False)
        )
    return split_outside(name.lower(), LETTERS)


@cached
def classify(name: str) -> tuple[str, int]:
    """The kind of secret that the name announces and how surely, or `("", 0)`."""
    words = words_of(name)
    while len(words) > 1 and words[-1] in _STILL_THE_SECRET.split():
        words.pop()
    if not words or name in ("PWD", "OLDPWD", "NOPASSWD"):
        return "", 0
    kind, strength = _by_ending(words)
    if kind:
        if strength == WEAK and len(words) > 1 and words[-2] in PUBLIC_KEYS.split():
            return "", 0
        return kind, WEAK if words[0] in _SWITCHES.split() else strength
    if words[-1] not in _ABOUT_A_SECRET.split():
        for count in range(len(words) - 1, 0, -1):
            kind, strength = _by_ending(words[:count])
            if strength > WEAK:
                return kind, LIKELY if name.isupper() and strength == CERTAIN else WEAK
    return "", 0


def _by_ending(words: list[str]) -> tuple[str, int]:
    joined = "".join(words[-3:])
    for kind, strength, endings in _SPLIT_ENDINGS:
        if joined.endswith(endings):
            return kind, strength
    return _LAST_WORDS.get(words[-1], ("", 0))
