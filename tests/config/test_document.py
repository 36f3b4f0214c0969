import os

import pytest

from oncebitten.core.errors import InputError
from tests.support.fakes import Fakes, leaks

TEXT = '# Grüße\n[learnings.ignore]\ncommands = [\n  "prüfe*",\n]\n'
REDACTION = "[learnings.redaction]\n"
MISTAKES = [
    ("[learnings]\n# enabeld\nenabeld = true", "line 3: learnings.enabeld", "mean enabled, under"),
    ("[learning]\nenabled = true", "line 1: learning ", "mean [learnings]?"),
    ("[learnings]\ncommands = ['a']", "line 2", "mean commands, under [learnings.ignore]"),
    ("enabled = false", "line 1", "mean enabled, under [learnings]"),
    ("[learnings]\nzzz = 1", "line 2", "known ones are learnings.enabled"),
    ("[learnings]\nignore = ['a']", "line 2", "under it: commands"),
    (f"[learnings]\nenabled = true\n{REDACTION}enabled = 'no'", "line 4", "true or false"),
    ("[learnings]\nenabled = False", "line 2: enabled", "lower case"),
    ("[learnings]\nenabled = true\nenabled = true", "line 3: enabled", "twice"),
    ("[learnings]\nglobal_dir = '$HOME/x'", "line 2", "only ~/"),
    ("[learnings]\nglobal_dir = ''", "line 2", "empty"),
    ('[learnings]\nglobal_dir = "a\\u0000"', "line 2", "path"),
    ("[learnings.ignore]\ncommands = [1]", "line 2", "list of quoted"),
    ("[learnings.ignore]\ncommands = [“a”]", "line 2: commands", "straight quotes"),
    (f'{REDACTION}custom_patterns = [\n"\\d+"]', "line 3: custom_patterns", "single quotes"),
    (f'{REDACTION}custom_patterns = ["\\bkey"]', "line 2", "backspace"),
    (f"{REDACTION}custom_patterns = [\n'a',\n'(b',\n]", "line 2", "entry 2: missing )"),
    (f"{REDACTION}custom_patterns = ['x*']", "line 2", "matches empty text"),
    (f"{REDACTION}custom_patterns = ['[[:digit:]]+']", "line 2", "nested sets"),
    (f"{REDACTION}keep_env = ['A=b']", "line 2", "names of variables"),
    ("a = " + "[" * 5000, "line 1", "not valid TOML"),
]


def fault_of(project):
    with pytest.raises(InputError) as raised:
        project.load()
    return str(raised.value)


@pytest.mark.parametrize(("text", "where", "advice"), MISTAKES, ids=lambda text: text[-20:])
def test_mistake_is_placed_and_explained(project, text, where, advice):
    path = project.configure_globally(text)
    fault = fault_of(project)
    assert fault.startswith(f"{path}, {where}")
    assert advice in fault


@pytest.mark.parametrize(
    "line",
    [
        "custom_patterns = ['({}']",
        "custom_patterns = ['(?P={})']",
        "custom_patterns = {}",
        "keep_env = ['A={}']",
        "{} = 1",
        "[{0}]\n[{0}]",
    ],
)
def test_mistake_quotes_no_secret(project, line):
    secret = Fakes().github_token()
    project.configure_globally(REDACTION + line.format(secret))
    assert not leaks(secret, fault_of(project))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_file_is_read_as_editors_save_it(project, encoding, newline):
    project.configure_globally(TEXT.replace("\n", newline).encode(encoding))
    assert project.load().ignores("prüfe alles")


def test_windows_1252_is_read(project):
    project.configure_globally(TEXT.encode("cp1252"))
    assert project.load().ignores("prüfe alles")


@pytest.mark.parametrize(("word", "encoding"), [("ключ", "cp1251"), ("κλειδί", "cp1253")])
def test_another_code_page_is_not_read_as_windows_1252(project, word, encoding):
    project.configure_globally(f"{REDACTION}custom_patterns = ['{word}-.+']".encode(encoding))
    assert "Save the file as UTF-8" in fault_of(project)


def test_a_stray_byte_in_utf_8_is_a_mistake_only_in_a_value(project):
    project.configure_globally(b"# caf\xe9\n" + TEXT.encode())
    assert project.load().ignores("prüfe alles")
    project.configure_globally(TEXT.encode().replace(b"fe", b"f\xe9"))
    assert "Save the file as UTF-8" in fault_of(project)


def test_one_text_stands_for_a_list(project):
    project.configure_globally(f"{REDACTION}custom_patterns = 'a,b'\nkeep_env = 'CI, TZ'")
    settings = project.load()
    assert (settings.custom_patterns, settings.keep_env) == (("a,b",), ("CI", "TZ"))


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo, lambda path: os.symlink("gone", path)])
def test_config_that_cannot_be_read_is_not_taken_for_none(project, make):
    project.home.mkdir()
    make(project.home / "config.toml")
    assert "can't be read" in fault_of(project)
