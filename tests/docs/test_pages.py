"""What the pages name is there: links, commands, flags and files."""

import re

import click
import pytest

from oncebitten.cli.main import cli
from tests.compatibility.surface import of_commands
from tests.support.manual import PAGES, blocks, prose
from tests.support.shared import REPOSITORY

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", prose(page))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def dead_links(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


def unknown_words(line):
    """Of a command line, or a part of one that starts with a subcommand."""
    command, words, path = cli, line.split(" -- ")[0].split(), "command"
    while isinstance(command, click.Group) and words and re.fullmatch("[a-z]+", words[0]):
        path += f" {words[0]}"
        if not (command := command.get_command(click.Context(command), words.pop(0))):
            return [path]
    if path == "command hook":  # it reads its own arguments
        return []
    known = {word for offer in of_commands(command) for word in offer.split()} | {"--help"}
    flags = re.findall(r"(?<!\S)--[a-z-]+", re.sub(r'"[^"]*"', "", " ".join(words)))
    return [f"{path} {flag}" for flag in flags if flag not in known]


@each_page
def test_links_lead_somewhere(page):
    assert list(dead_links(page)) == []


@each_page
def test_commands_and_flags_exist(page):
    names = "|".join(cli.list_commands(click.Context(cli)))
    typed = "\n".join(blocks(page, "sh", "console"))
    lines = re.findall(r"(?m)^(?:\$ )?oncebitten ([^#|<>\n]+)", typed)
    lines += re.findall(r"`oncebitten ([a-z-][^`]*)`", prose(page))
    lines += re.findall(rf"`((?:{names}) --[^`]*)`", prose(page))
    assert [word for line in lines for word in unknown_words(line)] == []


@each_page
def test_source_files_exist(page):
    folders = "|".join(one.name for one in (REPOSITORY / "src/oncebitten").iterdir())
    named = re.findall(rf"`((?:{folders}|tests|benchmarks|examples)/[\w/]+\.py)`", prose(page))
    roots = (REPOSITORY, REPOSITORY / "src/oncebitten")
    assert [name for name in named if not any((root / name).exists() for root in roots)] == []


def test_the_readme_links_to_each_page_once():
    linked = re.findall(r"\]\(([^)#]+\.md)", prose(REPOSITORY / "README.md"))
    pages = [page for page in PAGES if page.name not in ("README.md", "SKILL.md")]
    assert sorted(REPOSITORY / link for link in linked) == pages


def test_mistakes_are_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# A `title`\n[a](#a-title) [b](#other) [c](gone.md)")
    assert list(dead_links(page)) == ["#other", "gone.md"]
    assert unknown_words("fleet gate --agent a --urgent") == ["command fleet gate --urgent"]
    assert unknown_words("lern --json") == ["command lern"]
