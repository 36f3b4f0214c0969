"""A secret after its name in another language, or after full-width punctuation.

The text is read with ASCII punctuation in the place of its own, so the rules for fields and for
English prose apply. What is added here is the word order: in most of these languages more words
may follow the name, as in "mot de passe de la base : …".
"""

from __future__ import annotations

from oncebitten.core.regex import regex
from oncebitten.redact import foreign_names, names
from oncebitten.redact.characters import line_after, line_before
from oncebitten.redact.excerpt import Excerpt
from oncebitten.redact.harmless import explains, is_path, is_stand_in
from oncebitten.redact.languages import explains_abroad, without_message
from oncebitten.redact.likeness import looks_like_password
from oncebitten.redact.randomness import looks_generated
from oncebitten.redact.rules import fields, named, prose
from oncebitten.redact.scan import Scan

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.redact.scan import Span

# The end of a clause is read as the end of a line, since no space follows it.
_AS_ASCII: dict[int, int | str] = {
    **{code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)},
    **str.maketrans(dict.fromkeys("“”„«»‹›「」『』【】《》｢｣‘", '"')),
    **str.maketrans(dict.fromkeys("，、。；", "\n")),
    **str.maketrans(dict.fromkeys("\u00a0\u202f\u2009\u3000（）", " ")),
    **str.maketrans("︓﹕∶꞉’İ", "::::'I"),
}
_NO_SPACES = r"\u2e80-\ud7af\uf900-\ufaff\uff66-\uff9f"
_FIRST_UNSPACED = "\u2e80"
_LAST_LATIN = "\u036f"
_LETTERS = regex(rf"[^\W\d_{_NO_SPACES}]{{0,40}}+")
# A quotation, a run of a script that has no spaces, a separator, or any other word.
_TOKEN = regex(
    rf"\\?\" ?(?P<quoted>[^\"\n:=][^\"\n]{{0,200}}?) ?\\?\""
    r"|'(?P<single>[^'\n:= ][^'\n]{0,200})'"
    rf"|`(?P<code>[^`\n]{{1,200}})`|[{_NO_SPACES}]{{1,40}}+|=>|->|[:=]"
    rf"|[^\s\"'`:={_NO_SPACES}]{{1,200}}+"
)
_BARE_VALUE = regex(rf"[^\s\"'`{_NO_SPACES}]{{1,4096}}+")
_SEPARATORS = (":", "=", "=>", "->", "→", "—", "–", "-")
_LINKS = (
    "ist lautet war auf est sera es era é è is är er on to jest je este это на будет был "
    "是 为 為 成 は を が 는 은 를 을 가 이"
)
# What follows one of these is the name of something else.
_OTHER_THINGS = (
    "datei pfad zeile fichier chemin ligne archivo fichero ruta arquivo file bestand plik файл пут "
    "строк id code код länge longueur longitud lunghezza длин typ tipo тип name nom nombre nome "
    "имя algorit алгоритм hash richtlinie politi политик "
    "文件 路径 长度 类型 名 算法 策略 次数 时间 期 学 ファイル 長 方式 파일 경로 길이 화"
)
# So is what follows one of these, but only in a complaint: "wrong password for user: ann".
_ACCOUNTS = (
    "benutzer nutzer konto utilisateur compte usuario cuenta usuário utilizador conta utente "
    "gebruiker användare użytkownik пользовател логин сервер server host user login "
    "用户 用戶 账号 帐号 账户 ユーザ 사용자 계정"
)
# A prompt, or news of a change, is no complaint.
_ANNOUNCING = "eingeben bitte введите veuillez 入力 입력 输入 改为 置为 改成 设为 定為"
_VERBS_AFTER = ("ist ", "wurde ", "war ", "est ", "a été ", "es ", "fue ", "é ", "è ", "не ")
_ADJECTIVE_ENDINGS = ("ig", "lich", "isch", "bar", "iert", "ble", "ée", "é", "ada", "ida", "ata")
_MAX_WORDS_BETWEEN = 7


def find(scan: Scan) -> list[Span]:
    source = Excerpt.whole(scan.text).unescaped()
    view = Scan(source.text.translate(_AS_ASCII), is_command=scan.is_command)
    english, foreign = named.mentions(view), _mentions(view.text)
    mentions = sorted(english + foreign, key=lambda mention: (mention.start, -mention.strength))
    spans = fields.find(view, mentions) + prose.find(view, english)
    in_other_words = set(foreign)
    for mention in mentions:
        is_abroad = mention in in_other_words or _is_borrowed(view.text, mention)
        if is_abroad:
            spans += [(*bounds, mention.kind) for bounds in _values_after(view.text, mention)]
    return [source.cut(start, end).span(kind) for start, end, kind in spans if start < end]


def _is_borrowed(text: str, mention: named.Mention) -> bool:
    """Whether an English name stands in a sentence of another language."""
    if text.startswith(foreign_names.AFTER_A_LOANWORD, mention.end):
        return True
    near = text[max(mention.start - 3, 0) : mention.end + 3]
    return any(char.isalpha() and char > _LAST_LATIN for char in near)


def _mentions(text: str) -> list[named.Mention]:
    lower = text.lower().replace("_", " ").replace("-", " ")
    found: dict[int, named.Mention] = {}
    for kind, strength, words in foreign_names.WORDS:
        for word in words.split():
            stem, end = word.strip("*").replace("_", " "), 0
            while (at := lower.find(stem, end)) >= 0:
                end = at + len(stem)
                bounds = _whole_word(text, at, end, word)
                if bounds and bounds[1] not in found:
                    start, last = bounds
                    near = lower[max(at - 12, 0) : at] + lower[end : end + 14]
                    is_access = any(map(near.__contains__, foreign_names.OF_ACCESS.split()))
                    sure = names.CERTAIN if is_access else strength
                    found[last] = named.Mention(start, text[start:last], kind, sure)
    return list(found.values())


def _whole_word(text: str, start: int, end: int, word: str) -> tuple[int, int] | None:
    """The name with its ending and what it is joined to, as in `--db-kennwort`."""
    is_unspaced = word[-1] >= _FIRST_UNSPACED
    before, after = text[start - 1 : start], text[end : end + 1]
    if not is_unspaced:
        starts_word = not before.isalpha() or before >= _FIRST_UNSPACED or text[start].isupper()
        ends_word = (
            not after.isalpha()
            or after >= _FIRST_UNSPACED
            or after.isupper() > text[end - 1].isupper()
        )
        if not (starts_word or word[0] == "*") or not (ends_word or word[-1] == "*"):
            return None
        if (
            not text[start + 1 : end].islower()
            and not text[start:end].isupper()
            and "_" not in word
        ):
            return None if word != "motdepasse" else (start, end)  # as in hasLoaded
        ending = _LETTERS.match(text, end)
        end += len(ending[0]) if ending and len(ending[0]) <= 3 and word[-1] == "*" else 0
    first = max(start - 40, 0)
    while start > first and (text[start - 1].isalnum() or text[start - 1] in "_-."):
        start -= 1
    return start, end


def _values_after(text: str, mention: named.Mention) -> list[tuple[int, int]]:
    """The first word after the name that its place or its looks show to be the secret.

    If a colon follows that word it may be a user's name, so the search goes on.
    """
    found = []
    at = mention.end
    is_opened = text.endswith(("'", '"', "`", "["), 0, mention.start)
    at += is_opened and text[at : at + 1] in "\"'`]"
    limit = mention.end + len(line_after(text, mention.end)[:300])
    passed: list[str] = []
    while len(passed) <= _MAX_WORDS_BETWEEN and (token := _TOKEN.search(text, at, limit)):
        word = ":" if token[0] == "/" or (token[0] in "|│" and not passed) else token[0].lower()
        if word not in _SEPARATORS:
            start, end = token.span(token.lastindex or 0)
            if not token.lastindex and (bare := _BARE_VALUE.match(text, start)):
                end = start + len(bare[0].rstrip(".,:;)]}"))
            if _is_value(text, start, end, mention, passed):
                found.append((start, end))
                if not text.startswith(":", token.end()):
                    break
            is_other_value = passed and passed[-1] in _SEPARATORS
            # As in "login: ann / …", the password may still follow the user's name.
            if is_other_value and not text.startswith(" / ", token.end()):
                break
        if word.endswith((".", ";", ",", "|", "&&")):
            break
        # A field's name may end in a quote, which opens no quotation.
        at = token.end() + text.startswith(('":', "':"), token.end())
        passed.append(word)
    return found


def _is_value(text: str, start: int, end: int, mention: named.Mention, passed: list[str]) -> bool:
    value, link = text[start:end], passed[-1] if passed else ""
    is_linked = link in _SEPARATORS or link in _LINKS.split() or _ends_in_a_particle(link)
    if not value or not (is_linked or not link or link >= _FIRST_UNSPACED):
        return False
    if is_stand_in(value) or explains(value) or is_path(value) or "://" in value:
        return False
    if value >= _FIRST_UNSPACED or without_message(text, start, end) != (start, end):
        return False
    between = [word for word in passed if word not in _SEPARATORS and word not in _LINKS.split()]
    has_complaint = any(map(_complains, between))
    if between and _is_one_of(between[-1], _OTHER_THINGS):
        return False
    if between and _is_one_of(between[-1], _ACCOUNTS):
        before = line_before(text, mention.start).split()[-1:]
        if has_complaint or not is_linked or any(map(_complains, before)):
            return False
    if mention.strength == names.WEAK:
        return looks_generated(value) and value.count("-") < 4
    if looks_like_password(value):
        is_error_code = has_complaint and value.isupper()
        return not is_error_code and (mention.kind == "password" or not value.isdigit())
    is_announced = (is_linked or not link) and not has_complaint
    return (
        is_announced
        and mention.strength == names.CERTAIN
        and _stands_out(text, start, end, mention, link)
    )


def _stands_out(text: str, start: int, end: int, mention: named.Mention, link: str) -> bool:
    """Whether a plain word is set off from the sentence: by quotes, its script or its place."""
    value, rest = text[start:end], line_after(text, end).strip(" .,")
    if len(value) < 4:
        return False
    if text.endswith(('"', "'", "`", '" '), 0, start):
        return True
    is_last = not rest or rest[0] in "\"'()|│"
    if value.isascii() and text[mention.end - 1] > _LAST_LATIN:
        return (is_last or not rest[0].isascii()) and bool(link or len(value) >= 8)
    if link in _SEPARATORS:
        is_subject = len(value) >= 8 and value.islower() and rest.startswith(_VERBS_AFTER)
        return (is_last or is_subject) and not text.endswith("/", 0, mention.start)
    is_long = len(value) >= 8 or value.isdigit()
    return bool(link) and is_last and is_long and not value.endswith(_ADJECTIVE_ENDINGS)


def _complains(word: str) -> bool:
    return explains_abroad(word) and not any(map(word.lower().__contains__, _ANNOUNCING.split()))


def _ends_in_a_particle(word: str) -> bool:
    return word >= _FIRST_UNSPACED and word[-1] in _LINKS


def _is_one_of(word: str, stems: str) -> bool:
    if word >= _FIRST_UNSPACED:
        return any(map(word.__contains__, stems.split()))
    word = word.strip("_-(")
    return any(word.startswith(stem) and len(word) <= len(stem) + 3 for stem in stems.split())
