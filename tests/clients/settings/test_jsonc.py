import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncebitten.clients.settings.jsonc import Parser, SettingsError

values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=10,
)


@given(values, st.sampled_from([None, 2, "\t"]))
def test_plain_json_reads_as_json_does(value, indent):
    parser = Parser(json.dumps(value, indent=indent))
    assert (parser.root.value, parser.liberties) == (value, set())


def test_comment_marks_inside_a_string_are_text():
    parser = Parser('{"url": "https://a/*b*/"} // c')
    assert (parser.root.value, parser.liberties) == ({"url": "https://a/*b*/"}, {"comments"})


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ('{\r\n  "a": 1\r\n  "b": 2}', "line 3, column 3"),
        ("\ufeff{a: 1}", "line 1, column 2"),
        ('{"a" 1}', "line 1, column 6"),
        ('{"a": [1,,]}', "line 1, column 10"),
        ('{"a": NaN}', "line 1, column 7"),
        ('{"a": "b\n"}', "line 1, column 9"),
        ('{"a": 1', "line 1, column 8"),
        ("{} {}", "line 1, column 4"),
        ("{/* open", "line 1, column 2"),
        ("[" * 5000, "line 1, column 102"),
    ],
    ids=lambda value: value[:20],
)
def test_mistake_is_refused_with_its_place(text, place):
    with pytest.raises(SettingsError, match=rf"\({place}\)"):
        Parser(text)
