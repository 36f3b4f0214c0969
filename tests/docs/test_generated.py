import pytest

from docs.generate import NAMES, path_of, text_of


@pytest.mark.parametrize("name", NAMES)
def test_a_generated_page_is_up_to_date(name):
    assert path_of(name).read_text("utf-8") == text_of(name), "Run `make docs`."
