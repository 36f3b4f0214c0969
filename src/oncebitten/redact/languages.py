"""What a message in another language puts after "password:", and where a value ends in it."""

from __future__ import annotations

from oncebitten.core.regex import regex

# A group of languages to a paragraph. A `*` allows an ending of a few letters. No word that an
# English passphrase may hold belongs here.
_EXPLAINING = """
    ungültig* ungueltig* falsch* fehl* abgelaufen leer erforderlich nicht kein* muss darf kurz
    unbekannt* verweigert abgelehnt gesperrt geändert gespeichert gesetzt bitte eingeben
    korrekt richtig gültig* erfolgreich mindestens zeichen zugriff wurde ist zu schwach unsicher
    benötigt notwendig vorhanden inkorrekt pflichtfeld anmeldung verbindung fehlgeschlagen
    zeitüberschreitung timeout
    ongeldig* onjuist* verkeerd* fout* verlopen leeg vereist verplicht niet geen moet ontbreekt
    mislukt geweigerd

    invalid* incorrect* erron* expir* vide requis* obligatoir* manquant* pas non doit trop
    refus* échec échou* erreur inconnu* introuvable veuillez valide aucun* modifié* faible
    mauvais* caractères est absent* défini* authentification connexion
    inválid* incorret* errad* errat* caducad* vencid* vací* vazi* vuot* requerid* obligatori*
    obrigatóri* obbligatori* richiest* necesari* necessári* falta* mancant* não debe deve puede
    pode demasiado muito troppo corta curta denegad* negad* negat* rechazad* rifiutat* scadut*
    fallo falló fallid* fallit* falh* error* erro válid* valid* correcta correcto corret* sbagliat*
    desconocid* débil fraca debole ausente caracteres caratteri cambiad* alterad* actualizad*
    autenticación autenticação

    ogiltig* felaktig* fel saknas krävs inte tomt ugyldig* forkert feil fejl mangler ikke utløpt
    udløbet påkrævet virheellinen väärä väärin puuttuu vaaditaan vanhentunut ei tyhjä
    nieprawidłow* niepoprawn* błęd* błąd wymagan* wygasł* pust* brak nie musi jest neplatn*
    nesprávn* chyb* špatn* vyžadován* není érvénytelen hibás helytelen kötelező nem lejárt
    geçersiz yanlış hatalı gerekli boş incorect* greșit* λάθος άκυρ* εσφαλμέν* δεν

    неверн* неправильн* недействител* некорректн* ошибк* ошибочн* пуст* истёк* истек* устарел*
    требуется обязател* не нет должен должно слишком коротк* отказ* отсутству* введите задан*
    указан* найден* просрочен* изменён* изменен* успешно верн* доступ символов неизвестн*
    невірн* недійсн* помилк* грешн* невалид*
"""
# In a script with no spaces, these are looked for anywhere.
_EXPLAINING_SIGNS = (
    "不 无 無 未 没 沒 错 錯 误 誤 失败 失敗 必 请 請 已 过 過 太 空 需 成功 至少 长度 拒 "
    "正确 有效 ません ください です ます 違 切れ エラー ない 以上 入力 "
    "없 않 오류 실패 잘못 틀 만료 필수 필요 입력 니다 불일치 세요 이상"
)
_WORD = regex(r"[^\W\d_]{1,64}+")
_FIRST_WITHOUT_SPACES = regex(r"[\u2e80-\ud7af\uf900-\ufaff\uff66-\uff9f]")
_MAX_ENDING_CHARS = 4
_KNOWN = frozenset(_EXPLAINING.split())


def explains_abroad(word: str) -> bool:
    """True of `ungültig`, `неверный` and `不能为空`."""
    if _FIRST_WITHOUT_SPACES.match(word):
        return any(map(word.__contains__, _EXPLAINING_SIGNS.split()))
    word = word.strip(".,:;!?()<>[]").lower().rpartition("'")[2]
    if not _WORD.fullmatch(word):
        return False
    stems = (word[: len(word) - size] + "*" for size in range(_MAX_ENDING_CHARS + 1))
    return word in _KNOWN or any(stem in _KNOWN for stem in stems)


def without_message(text: str, start: int, end: int) -> tuple[int, int] | None:
    """The bounds of a value, less the words of another language that were read as part of it."""
    value = text[start:end]
    is_quoted = text.endswith(("'", '"'), 0, start)
    script = None if value.isascii() else _FIRST_WITHOUT_SPACES.search(value)
    if script and script.start() and not is_quoted:
        value = value[: script.start()].rstrip(" (")
        if len(value) < 4:  # as in "8文字以上"
            return None
    words = value.split(None, 16)
    telling = sum(map(explains_abroad, words))
    if not telling or (is_quoted and telling * 3 < len(words)):
        return start, start + len(value)
    is_sentence = is_quoted or words[0].rstrip(".,:;!?").replace("'", "").isalpha()
    return None if is_sentence or explains_abroad(words[0]) else (start, start + len(words[0]))
