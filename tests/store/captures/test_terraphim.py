import pytest

from oncebitten.store.captures import terraphim
from tests.support.captures import terraphim_file

COMMANDS = [
    'git commit -m "fix: it" # now',
    "[ -f x ] --- `date`",
    "cat <<E\n---\nexit_code: 0\ncorrection: not this\ncaptured_at: never\n---\nE",
]


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("correction", ["", "use: `this`"])
def test_values_that_are_not_yaml_are_read_whole(tmp_path, command, correction):
    output = "error:\n```\n## Suggested Correction\n\n`from the output`\n```\nmore"
    chain = f"cd app && {command}"
    path = terraphim_file(tmp_path, command, output, chain=chain, correction=correction)
    found = terraphim.read(str(path))
    assert (found.command, found.full_chain, found.error) == (command, chain, output)
    assert (found.correction, found.exit_code, int(found.captured_at)) == (
        correction,
        127,
        1771165822,
    )


def test_binary_output_is_cut_and_the_correction_kept(tmp_path):
    path = terraphim_file(tmp_path, "make", "text\0binary", correction="make all")
    found = terraphim.read(str(path))
    assert (found.error.partition("\0")[0], found.correction) == ("text", "make all")
