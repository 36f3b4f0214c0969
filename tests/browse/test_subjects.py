import pytest

from oncebitten.browse import subjects
from oncebitten.core.errors import InputError
from oncebitten.lessons import search as lesson_search
from tests.support.stories import ERROR, FAILING, NOW, fixed, session

OUTPUTS = {
    "quote": "error: can't find the page",
    "no-quote": "error: cant find the page",
    "hyphen": "fatal: the pre-commit hook failed",
    "no-hyphen": "fatal: the pre commit hook failed",
    "colon": "error: x is unset",
    "percent": "fatal: disk 100% full",
    "no-percent": "fatal: disk 1000 full",
    "cyrillic": "fatal: Файл не НАЙДЕН",
    "backslash": "fatal: C:\\temp is gone",
}
SEARCHES = [
    ("can't find", False, {"quote"}),
    ("pre-commit", False, {"hyphen"}),
    ("error: x", True, {"colon"}),
    ("100%", False, {"percent"}),
    ("10_0", False, set()),
    ("фАЙЛ найден", False, {"cyrillic"}),
    ("c:\\TEMP", False, {"backslash"}),
    ("hook commit", False, {"hyphen", "no-hyphen"}),
    ("hook commit", True, set()),
    ("'; DROP TABLE failures; --", False, set()),
]


def search(store, text, exact=False):
    groups = [[text]] if exact else [[word] for word in text.split()]
    found = lesson_search.search(store.database, None, groups, 100)
    return [stored.failure.call_id for stored in found]


def test_search_takes_its_text_literally_in_any_case(store):
    history = session()
    for name, output in OUTPUTS.items():
        history.bash("./job", output, 1, call_id=name)
    store.learn(history)
    assert [(t, exact, set(search(store, t, exact))) for t, exact, _ in SEARCHES] == SEARCHES


def test_match_in_the_error_line_leads_a_later_one_deep_in_the_output(store):
    history = session().bash(FAILING, ERROR, 1, call_id="headline")
    store.learn(history.bash("git push", "checked yaml\nfatal: no upstream", 128, call_id="deep"))
    assert search(store, "yaml") == ["headline", "deep"]


def test_prefix_that_fits_two_ids_is_refused(store):
    store.learn(fixed(0, "/src/a"), fixed(1, "/src/b"))
    with pytest.raises(InputError, match="More than one"):
        subjects.find(store.database, "sha256:", NOW)


def test_wildcard_is_no_prefix(store):
    store.learn(fixed())
    with pytest.raises(InputError, match="No failure or pattern"):
        subjects.find(store.database, "%", NOW)
