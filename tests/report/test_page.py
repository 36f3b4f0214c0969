"""The page in a real browser."""

import pytest
from playwright.sync_api import expect

from examples.report import live_through
from oncebitten.browse.json_shapes import iso
from tests.support import stories
from tests.support.command import Command
from tests.support.transcripts import START

PHONE = {"width": 320, "height": 640}
MARKUP = "</script></title><img src=x onerror=alert(1)><!-- \"'&amp; {{ 7*7 }} {% raw %}"
CONTROLS = "\u202e\u2066\x1b[31m\x07"


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """The example history, and in another project ten errors with no fix."""
    folder = tmp_path_factory.mktemp("example")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(folder))
        patch.setenv("ONCEBITTEN_HOME", str(folder / "store"))
        for name in ("DATABASE_URL", "SERVER_URL", "AGENT"):
            patch.delenv(f"ONCEBITTEN_{name}", raising=False)
        live_through(folder / "history", START)
        others = [stories.session(-day, "/src/other") for day in (1, 2)]
        for session in others:
            for letter in "abcdefghij":
                session.bash(f"tool{letter}", f"bash: tool{letter}: command not found", 127)
        Command()("learn", stories.write_history(folder / "more", *others), "--as-of", iso(START))
        Command()("report", "--all", "--output", folder / "page.html", "--as-of", iso(START))
    return folder / "page.html"


def errors(page, section):
    return [text.split()[0] for text in page.locator(f"#{section} h3:visible").all_inner_texts()]


def overflows(page):
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def test_stored_text_stays_text(oncebitten, home, monkeypatch, visit):
    project = f"p {MARKUP}{CONTROLS}"
    monkeypatch.setenv("ONCEBITTEN_AGENT", f"a {MARKUP}{CONTROLS}")
    error = f"ValueError: e {MARKUP}{CONTROLS} {'W' * 60}"
    sessions = [stories.session(n).bash(f"make c {MARKUP}{CONTROLS}", error, 1) for n in (0, 1)]
    oncebitten("learn", stories.write_history(home / "h", *sessions), "--project", project)
    (pattern,) = oncebitten.json("patterns", "--all")
    fix = f"f {MARKUP}{CONTROLS} `{MARKUP}` {'W' * 200}"
    oncebitten("correct", pattern["id"], "--correction", fix)
    oncebitten("report", "--project", project)
    path = home / "oncebitten-report.html"
    assert not set("\u202e\u2066\x1b\x07") & set(path.read_text())
    page = visit(path, viewport=PHONE)
    assert not overflows(page)
    assert page.title().startswith(f"p {MARKUP}")
    for selector, letter in (("h3", "e"), (".failed", "c"), (".fix", "f"), ("dl", "a")):
        assert f"{letter} {MARKUP}" in page.locator(f"#lessons {selector}").text_content()
    assert page.locator("#lessons .fix code").text_content() == MARKUP
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
    page.get_by_role("searchbox").fill(MARKUP)
    assert errors(page, "lessons") == ["ValueError:"]


def test_the_policy_stops_what_escaping_might_miss(browser, example, tmp_path):
    marred = tmp_path / "marred.html"
    extra = '<script>document.title = "ran"</script><img src="other.svg"><main>'
    (tmp_path / "other.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="9"/>')
    marred.write_text(example.read_text().replace("<main>", extra))
    with browser.new_page() as page:
        page.goto(marred.as_uri())
        assert page.title() == "All projects · oncebitten"
        assert page.evaluate("document.images[0].naturalWidth") == 0


def test_filters_combine_and_clear(visit, example):
    page = visit(example)
    page.get_by_role("searchbox").fill("COMPOSE up")
    assert errors(page, "lessons") == ["psql:"]
    expect(page.locator("#agents tbody tr:visible")).to_have_count(1)
    expect(page.locator("#lessons .tally")).to_have_text("1 of 3")
    expect(page.locator("#unfixed .unmatched")).to_be_visible()
    page.get_by_role("searchbox").fill("")
    for name, label, left in (
        ("project", "example-shop", ["ModuleNotFoundError:", "psql:", "npm"]),
        ("agent", "opencode", ["ModuleNotFoundError:", "npm"]),
        ("kind", "Missing or outdated file or state", ["npm"]),
        ("status", "active", []),
    ):
        page.locator(f"[name={name}]").select_option(label=label)
        assert errors(page, "lessons") == left
        assert "bash:" not in errors(page, "unfixed")
    page.get_by_role("button", name="Clear").click()
    expect(page.locator("#lessons .row:visible")).to_have_count(3)


def test_the_keyboard_sorts_and_unfolds(visit, example):
    page = visit(example)
    page.get_by_label("Sort by").press("End")
    assert errors(page, "lessons") == ["npm", "ModuleNotFoundError:", "psql:"]
    page.keyboard.press("Home")
    assert errors(page, "lessons") == ["ModuleNotFoundError:", "psql:", "npm"]
    assert len(errors(page, "unfixed")) == 6
    page.get_by_role("button", name="Show 6 more").press("Enter")
    assert len(errors(page, "unfixed")) == 12
    expect(page.locator("#unfixed summary").nth(6)).to_be_focused()


def test_a_command_is_copied_whole(visit, example):
    page = visit(example, permissions=["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy oncebitten review").click()
    page.wait_for_function("() => document.getElementById('announcer').textContent")
    assert page.evaluate("navigator.clipboard.readText()") == "oncebitten review --withheld --all"


def test_the_theme_follows_the_system_until_one_is_chosen(visit, example):
    def is_dark():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(colour.removeprefix("rgb(").split(",")[0]) < 128

    page = visit(example, color_scheme="dark")
    assert is_dark()
    page.get_by_label("Theme").select_option("light")
    assert not is_dark()
    page.emulate_media(color_scheme="light")
    page.get_by_label("Theme").select_option("dark")
    assert is_dark()
    page.emulate_media(media="print")
    assert not is_dark()
    assert len(errors(page, "unfixed")) == 12


def test_a_phone_needs_no_sideways_scroll_and_can_read_the_chart(visit, example):
    page = visit(example, viewport=PHONE)
    assert page.locator(".chart text:visible").first.bounding_box()["height"] >= 9
    assert not overflows(page)


def test_without_javascript_every_row_shows_and_no_dead_control(visit, example):
    page = visit(example, java_script_enabled=False)
    assert len(errors(page, "unfixed")) == 12
    assert page.locator(".chart .bar:visible").count() > 20
    assert page.locator(":is(button, input, select):visible").count() == 0


def test_an_empty_store_says_what_to_run(oncebitten, home, visit):
    oncebitten("report")
    page = visit(home / "oncebitten-report.html", viewport=PHONE)
    assert page.locator(".command code").first.text_content() == "oncebitten learn"
    assert not overflows(page)
