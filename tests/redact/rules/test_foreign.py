import json

import pytest

from oncebitten.redact import DEFAULT
from tests.redact.samples import assert_kept, assert_removed, fill, redacted
from tests.support.fakes import Fakes, leaks

PASSWORDS = """
    password, Passwort, Kennwort, Datenbankpasswort, DB-Kennwort, mot de passe, mot_de_passe,
    motDePasse, mdp, contraseña, contrasena, clave, senha, palavra-passe, parola d'ordine,
    wachtwoord, lösenord, lösenordet, passord, adgangskode, salasana, hasło, haslo, heslo, jelszó,
    şifre, parolă, κωδικός, Пароль, пароля, 密码, 数据库密码, 密碼, 口令, パスワード, 暗証番号,
    비밀번호, 암호, 패스워드, ｐａｓｓｗｏｒｄ
"""
OTHERS = """
    API-Schlüssel, Zugriffstoken, Geheimnis, clé API, clé secrète, jeton d'accès, clave secreta,
    chave de API, chiave API, segredo, токен, Токен доступа, секретный ключ, API-ключ, 密钥,
    访问令牌, APIキー, アクセストークン, シークレット, 秘密鍵, API 키, 토큰, token, api_key
"""
FORMS = [
    "{}: «word»",
    "{} : «password»",
    "{}：«word»",
    "{} ＝ «word»",
    "{}=«word»",
    "{}：「«word»」",
    "{}\u00a0: “«word»”",
    '{{"{}": "«word»", "a": 1}}',
    "db:\n  {}: «word»\n  host: db",
    "[info] 1 {}: «password» (db)",
    "**{}**: `«word»`",
]


def listed(names):
    return [name.strip() for name in names.split(",")]


@pytest.mark.parametrize("name", listed(PASSWORDS))
def test_password_goes_in_every_form_and_case(name):
    for form in FORMS:
        assert_removed(form.format(name), seeds=1)
        assert_removed(form.format(name.upper()), seeds=1)


@pytest.mark.parametrize("name", listed(OTHERS))
def test_key_or_token_goes_in_every_form(name):
    for form in FORMS:
        for slot in ("«hex»", "«password»"):
            assert_removed(form.replace("«word»", slot).format(name), seeds=1)


@pytest.mark.parametrize(
    "sample",
    [
        "Das Passwort ist «password».",
        "Das Passwort lautet «word»",
        "Passwort für Benutzer 'root': «word»",
        "Anmeldung mit dem Passwort «password» fehlgeschlagen",
        "Falsches Passwort: «password»",
        "Geben Sie das Kennwort ein: «word»",
        "Mot de passe de la base de données : «word»",
        "Le mot de passe est “«word»”",
        "La contraseña del usuario admin es «password»",
        "Contraseña incorrecta: «password»",
        "Senha do usuário: «word»",
        "Пароль пользователя: «word»",
        "Bitte Passwort eingeben: «word»",
        "Passwort: «word» ist ungültig",
        "Zugangsdaten: admin / «password»",
        "La password è «password»",
        "| 密码 | «word» |",
        "【密码】«word»",
        "密码：\n«password»",
        "Authorization：Bearer «word»",
        "Hasło użytkownika: «word»",
        "Пароль admin2024: «word»",
        "A senha é «password»",
        '{"senha_banco": "«word»"}',
        "Пароль администратора: «word»",
        "Введите пароль для root: «word»",
        "Пароль — «word»",
        "вход с паролем «password» не удался",
        "密码是«word»",
        "密码«password»不正确",
        "使用密码“«word»”登录失败",
        "密码（默认）：«word»",
        "密码已重置为«password»，请登录",
        "password是«password»",
        "パスワードは«word»です",
        "パスワードを入力してください: «password»",
        "비밀번호는 «word» 입니다",
        "tool --kennwort «word»",
        "<senha>«word»</senha>",
        "- name: 密码\n  value: «word»",
        "пароль: «word» «word» «word»",
    ],
)
def test_secret_in_a_sentence_or_a_prompt_is_removed(sample):
    assert_removed(sample)


@pytest.mark.parametrize("name", ["密码", "contraseña", "пароль", "비밀번호"])
def test_name_that_json_escaped_is_read(name):
    secret = Fakes().word()
    assert not leaks(secret, DEFAULT.text(json.dumps({name: secret})))


def test_french_quotes_hold_spaces():
    secret = Fakes().word()
    for link in ("est", ":"):
        assert not leaks(secret, DEFAULT.text(f"le mot de passe {link} «\u00a0{secret}\u00a0»"))


@pytest.mark.parametrize("secret", ["солнышко", "我爱北京", "grüße1234"])
def test_password_in_the_same_script_is_removed(secret):
    assert DEFAULT.text(f"пароль: {secret}") == "пароль: [REDACTED:password]"


@pytest.mark.parametrize(
    ("sample", "expected"),
    [
        ("用户：ann，密码：«word»，登录失败", "用户：ann，密码：[REDACTED:password]，登录失败"),
        ("密码：«password»登录失败", "密码：[REDACTED:password]登录失败"),
        ("Passwort: «password» ungültig", "Passwort: [REDACTED:password] ungültig"),
        ("パスワード：「«word»」は無効です", "パスワード：「[REDACTED:password]」は無効です"),
    ],
)
def test_only_the_value_goes(sample, expected):
    assert redacted(sample) == expected


def test_echo_is_found_between_characters_that_need_no_space():
    command, [secret] = fill("run --password «chars 7»")
    assert secret not in DEFAULT.call(command, f"无法用{secret}登录")[1]


@pytest.mark.parametrize(
    "near_miss",
    [
        "Passwort: ungültig",
        "password: ungültig",
        "Passwort: Zugriff verweigert",
        "Das Passwort ist abgelaufen.",
        '{"passwort": "darf nicht leer sein"}',
        "Passwort-Authentifizierung für Benutzer »app_rw2« fehlgeschlagen",
        "Falsches Passwort für Benutzer: admin01",
        "Passwortdatei: /etc/app/geheim.txt",
        "Passwortlänge: mindestens 12",
        "doppelter Schlüssel: users_pkey",
        "Mot de passe : incorrect",
        "Le mot de passe est obligatoire",
        "mot de passe : trop court",
        "Contraseña: no válida",
        "La contraseña es incorrecta",
        "Senha: inválida",
        "Wachtwoord: onjuist",
        "Hasło: nieprawidłowe",
        "Пароль: неверный",
        "Пароль: не задан",
        "Неверный пароль: connection refused",
        'пользователь "app_rw2" не прошёл проверку подлинности (по паролю)',
        'Ключ "(id)=(12345678)" уже существует',
        "密码错误",
        "密码验证失败：ERR1045",
        "Passwort-Hash: bcrypt",
        "[sudo] пароль для alice: Попробуйте ещё раз.",
        "密码：不能为空",
        "password：不正确",
        "密码错误，用户：admin01",
        "密码长度：至少8位",
        "密码文件：secrets.txt",
        "密码：$DB_PASS_2",
        "密码：******",
        "令牌：已过期",
        "パスワード：正しくありません",
        "パスワード：8文字以上",
        "パスワード認証に失敗しました",
        "キー：user_name",
        "비밀번호: 일치하지 않습니다",
        "비밀번호가 틀렸습니다",
        "hasLoaded: pending, enclave: running, secretOptions: 3",
    ],
)
def test_message_is_kept(near_miss):
    assert_kept(near_miss)
