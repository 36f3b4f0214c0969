import random

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from oncebitten.cli.terminal import lines_of

WORDS = ("a", "fix", "·", "модуль", "模块", "模块" * 14, "long_name_" * 5, "e\u0301", "\n")


def wrapped(text, width, max_lines=0):
    lines = lines_of([(character, None) for character in text], width, max_lines)
    return ["".join(character for character, _ in line) for line in lines]


def texts():
    chance = random.Random(2)
    return [" ".join(chance.choices(WORDS, k=chance.randrange(14))).strip() for _ in range(300)]


def test_lines_break_where_rich_would_break_them():
    for text in texts():
        theirs = Text(text).wrap(Console(), 21, overflow="fold")
        # Rich may give the space after a long word a line of its own.
        expected = [line.plain.rstrip() for line in theirs if line.plain.strip()]
        assert list(filter(None, wrapped(text, 21))) == expected, text


def test_text_that_is_cut_fits_and_says_so():
    for text in texts():
        lines = wrapped(text, 21, 2)
        assert len(lines) <= 2
        assert max(map(cell_len, lines)) <= 21
        assert lines[-1].endswith("…") or "".join(lines).replace(" ", "") == "".join(text.split())


def test_with_no_width_only_the_texts_own_lines_end():
    assert wrapped(f"{'x' * 500} \n\nend\n", None, 1) == ["x" * 500, "", "end"]
