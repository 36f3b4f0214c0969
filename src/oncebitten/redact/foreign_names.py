"""The words for a secret in other languages, and a quick test for text that may hold one."""

from __future__ import annotations

from oncebitten.core.regex import regex
from oncebitten.redact.scan import SIEVES, Scan

#: Kind, strength as in `names`, and words in lower case.
#:
#: A `*` stands for the other part of a compound, or for an ending. A script with no spaces needs
#: none. A word is also listed without its accents where people write it so.
WORDS = (
    ("password", 3, "*passwort* *passwört* *kennwort* *kennwört* *wachtwoord* geheimzahl"),  # de nl
    ("password", 3, "mot_de_passe mots_de_passe motdepasse mdp phrase_secrète phrase_de_passe"),
    ("password", 3, "code_secret contrase* senha senhas palavra_passe palavra_chave_secreta"),
    ("password", 3, "parola_d'ordine parola_chiave parola_di_accesso parola parolă parolası"),
    ("password", 3, "*lösenord* *losenord* *passord* *adgangskode* *kodeord* *salasan* lykilorð*"),
    ("password", 3, "hasło hasła hasłem haslo heslo hesla heslem geslo lozink* *jelszó* *jelszav*"),
    ("password", 3, "jelszo şifre* sifre parool* slaptažod* κωδικό* κωδικο* συνθηματικ*"),
    ("password", 3, "*парол* лозинк* кодовое_слово пин_код mật_khẩu"),
    ("password", 3, "密码 密碼 口令 パスワード ぱすわーど ﾊﾟｽﾜｰﾄﾞ パスフレーズ パスコード"),
    ("password", 3, "비밀번호 비밀_번호 패스워드 암호 비번 暗証番号 合言葉"),
    ("password", 2, "clave *zugangscode* 授权码 授權碼 pin码"),
    ("secret", 2, "*geheimnis* geheim secreto secreta segredo segreto sekret hemlighet секрет*"),
    ("secret", 2, "秘密 机密 機密 シークレット 시크릿"),
    ("token", 2, "jeton* żeton *токен* 令牌 權杖 トークン 토큰"),
    (
        "credential",
        2,
        "zugangsdaten anmeldedaten identifiants credencia* credenziali inloggegevens",
    ),
    ("credential", 2, "учётные_данные учетные_данные 凭证 凭据 憑證 認証情報 資格情報 자격_증명"),
    ("api-key", 3, "密钥 密鑰 秘钥 私钥 私鑰 金鑰 秘密鍵 비밀키 인증키"),
    ("api-key", 1, "*schlüssel* *schluessel* clé clef chave chiave llave *sleutel* *nyckel*"),
    ("api-key", 1, "*nøgle* *nøkkel* *avain klucz* klíč* *kulcs* anahtar* κλειδί ключ* キー 鍵 키"),
)
#: Beside one of these, a key is a secret one.
OF_ACCESS = (
    "api secr segr geheim priv acc zugang zugriff lizenz licen dostęp доступ секрет приват закрыт "
    "アクセス シークレット 秘密 認証 ライセンス 액세스 비밀 시크릿 인증"
)
#: Italian and German use the English word too.
AFTER_A_LOANWORD = (" è ", " di ", " del", " per l", " ist ", " für ", " lautet ")

_STEMS = [max(word.strip("*").split("_"), key=len) for row in WORDS for word in row[2].split()]
# These are English too, so they are looked for with the word before them.
_ASCII_STEMS = (
    *(stem for stem in _STEMS if stem.isascii() and stem not in ("passe", "secret", "phrase")),
    *("de passe", "de_passe", "de-passe", "a-passe", "a passe", "a_passe", "code secret"),
    *("password" + after for after in AFTER_A_LOANWORD if after.isascii()),
)
_stems_for = SIEVES.add(_ASCII_STEMS, lambda stem: [stem])
_OTHER_SCRIPT = regex(
    r"[\xa0\xab\xc0-\xd6\xd8-\xf6\xf8-\u1fff\u202f\u2236\u2e80-\ufdff\ufe10-\uffef]"
)
_ESCAPED_SCRIPT = regex(r"\\u(?:00[c-fC-F]|0[1-4]|[3-9a-cA-C]|[dD][0-7]|[fF]{2})")


def may_hold_one(scan: Scan) -> bool:
    """True too of any text in another script, where an English name may be set off differently."""
    text = scan.text
    if any(map(scan.lower.__contains__, _stems_for(scan.lines))):
        return True
    if not text.isascii() and _OTHER_SCRIPT.search(text):
        return True
    return "\\u" in text and bool(_ESCAPED_SCRIPT.search(text))
