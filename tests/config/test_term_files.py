import pytest

from tests.support.fakes import Fakes, leaks
from tests.support.projects import BUN, SYNONYMS, TERM


@pytest.mark.parametrize(
    "page",
    [
        "# Bun\n\nFaster.\n\nsynonyms:: npm install, npm i\n",
        "- Synonyms::  [[npm install]], #[[npm i]],\r\n",
        '\t* SYNONYMS:: `npm  install` , "npm i", Bun Install',
        "synonyms:: [[npm install]] [[npm i]]",
        "synonyms::\n  - npm install\n  - npm i\n\n- A note",
        "synonyms:: npm install\n```\nsynonyms:: example\n```\nsynonyms:: npm\x1b[0m i",
        "synonyms:: npm install; npm i",
        "synonyms:: [npm install, npm i]",
        "synonyms:: [npm install], [npm i]",
        "synonyms:: (npm install, npm i).",
        "synonyms:: ['npm install', \"npm i\"]",
        "synonyms:: [\n  npm install,\n  npm i\n]",
        "synonyms:: npm install,\n  npm i\nWe use Bun here.",
        "- synonyms:: npm\u00a0install\n  ; npm i\n- a note",
        "synonyms::\n  npm install\n  npm i",
        "synonyms:: npm install, npm i".encode("utf-16"),
    ],
)
def test_synonyms_are_read_as_people_write_them(own, page):
    own.write(TERM, page)
    assert own.load().terms == (("bun install", ("npm install", "npm i")),)


@pytest.mark.parametrize(
    ("name", "page", "term"),
    [
        ("bin___test %3Fx.MD", "", "bin/test ?x"),
        ("pages/node.js.md", "", "node.js"),
        ("x.md", "title:: [[cut -d, -f1]]\n", "cut -d, -f1"),
    ],
)
def test_term_is_the_title_or_the_files_name(own, name, page, term):
    own.write(f".oncebitten/kg/{name}", f"{page}synonyms:: [[a, b]]")
    assert own.load().terms == ((term, ("a, b",)),)


@pytest.mark.parametrize(
    "page",
    [
        "",
        "synonyms: x",
        b"\x89PNG\0\1",
        b"synonyms:: caf\xc3\xa9, pr\xfcfe",
        "synonyms:: npm i, yarn\n  install",
        "synonyms:: npm i\n  Yarn add, pnpm add",
        "synonyms:: npm i\n  pip install .",
        "synonyms:: " + "x" * 300,
    ],
)
def test_bad_page_is_skipped_with_a_warning(own, page):
    path = own.write(".oncebitten/kg/bad.md", page)
    own.write(TERM, SYNONYMS)
    settings = own.load()
    assert settings.terms == (BUN,)
    assert [warning.partition(":")[0] for warning in settings.warnings] == [f"{path} is skipped"]


def test_what_is_not_a_page_is_passed_over(own):
    for name in ("README.md", ".#bun.md", "a.txt", "logseq/bak/old.md"):
        own.write(f".oncebitten/kg/{name}", SYNONYMS)
    assert (own.load().terms, own.load().warnings) == ((), ())


def test_secret_in_a_page_reaches_neither_the_settings_nor_the_cache(own):
    secret = Fakes().github_token()
    own.write(".oncebitten/kg/login.md", f"title:: login {secret}\n{SYNONYMS}")
    own.write(TERM, f"synonyms:: npm install, login {secret}")
    settings = own.load()
    assert [term for term, _ in settings.terms] == ["bun install"]
    assert not leaks(secret, repr(vars(settings)))
    [cache] = (own.home / "cache").iterdir()
    assert not leaks(secret, cache.read_text("latin-1"))
