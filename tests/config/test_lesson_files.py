import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncebitten.config import lesson_files, trust
from oncebitten.config.places import TRUST_VARIABLE
from oncebitten.curation import init
from tests.support.projects import CONFIG

GOOD = '# Ours.\nerror = "no table"\nfix = "Run `make migrate` — first."\n'
TRUST_ALL = "[sharing]\ntrust_lessons = true\n"
APPROVED_ONLY = "[sharing]\napproved_only = {}\n"


def write(project, name, content=GOOD):
    return project.write(f".oncebitten/lessons/{name}.toml", content)


def trust_all(project):
    files = [file for file, _ in init.shared_files(str(project.root), str(project.root))]
    init.trust_shared(str(project.root), files, revoke=False)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('error = "x"\nfix = Run it', "line 2: this is not valid TOML. Put text in quotes"),
        ('fix = "a"\n\nerorr = "x"', "line 3: erorr is not a known key"),
        ('fix = "a"\nalways = "yes"', "line 2: always must be true or false"),
        ('# A note.\nerror = "x"', "line 1: fix is missing"),
        ('error = "x"\nfix = " "', "line 2: fix is missing or empty"),
        ('pattern = "npm *"', "line 1: say is missing"),
        ('say = "a"\npattern = "*"', "line 2: pattern names no command"),
        ('say = "a"\npattern = "a && b"', "line 2: pattern is not one command"),
        ('fix = "a"\n<<<<<<< HEAD\nwhen = "b"\n=======\n>>>>>>> theirs', "line 2: a merge left"),
        ('fix = "a"\n[match]\nfingerprint = "abc"', "line 3: match.fingerprint must be sha256"),
        ('fix = "a"\n[stop]\nhas = [1]', "line 3: stop.has must be a list"),
        ('fix = "a"\n[stop]\nhas = ["-x"]', "line 2: stop names no command"),
        ('fix = "a"\nstop = true', "line 2: stop is a section"),
        (f'\nfix = "{"a" * 501}"', "line 2: fix has 501 characters"),
        ("#" * 20_000, "larger than 16 KiB"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_file_is_named_with_its_line_and_costs_no_other(project, text, said):
    project.configure_globally(TRUST_ALL)
    bad = write(project, "bad", text)
    write(project, "good")
    settings = project.load()
    (warning,) = settings.warnings
    assert warning.startswith(str(bad))
    assert said in warning
    assert len(settings.lessons) == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_trust_outlasts_another_encoding_and_line_ending(project, encoding):
    write(project, "tables")
    trust_all(project)
    before = project.load().lessons
    write(project, "tables", GOOD.replace("\n", "\r\n").encode(encoding))
    assert project.load().lessons == before != ()


def test_fix_alone_is_a_fact_for_every_session_and_hides_nothing(project):
    project.configure_globally(TRUST_ALL)
    write(project, "a", 'fix = """Use\n\u200bpnpm.\U000e0041"""')
    (lesson,) = project.load().lessons
    assert (lesson["fix"], lesson["always"], lesson["stop"]) == ("Use pnpm.", True, None)


def test_variable_grants_trust_past_the_cache_and_to_lessons_alone(project, monkeypatch):
    write(project, "tables")
    project.write(CONFIG, "[learnings.redaction]\nkeep_env = ['NAME']")
    for value, served in (("0", 0), ("1", 1), ("", 0)):
        monkeypatch.setenv(TRUST_VARIABLE, value)
        settings = project.load()
        assert (len(settings.lessons), settings.waiting, settings.keep_env) == (
            served,
            1 - served,
            (),
        )


def test_no_project_grants_itself_trust(project):
    write(project, "tables")
    project.write(CONFIG, TRUST_ALL)
    project.trust()
    settings = project.load()
    assert (settings.lessons, settings.waiting) == ((), 1)
    assert "ignored there" in settings.warnings[0]


def test_a_fleets_limit_in_a_projects_file_is_said_to_be_ignored(project):
    project.write(CONFIG, "[thresholds]\ndaily_cost = 5\n")
    project.trust()
    (warning,) = project.load().warnings
    assert "thresholds.daily_cost, which is ignored there" in warning


def test_damaged_record_trusts_nothing(project):
    write(project, "tables")
    trust_all(project)
    next(project.home.glob("trust/*.lessons")).write_text("[1]")
    assert trust.read_lesson_record(str(project.root), str(project.home)) == ([], [])
    assert project.load().waiting == 1


def test_untracked_file_is_the_users_own_after_init_unless_approved_only(own):
    write(own, "tables")
    assert own.load().waiting == 0
    own.configure_globally(APPROVED_ONLY.format("true"))
    assert own.load().waiting == 1


def test_project_may_turn_approved_only_on_but_never_off(project):
    project.write(CONFIG, APPROVED_ONLY.format("true"))
    assert project.load().approved_only
    project.configure_globally(APPROVED_ONLY.format("true"))
    project.write(CONFIG, APPROVED_ONLY.format("false"))
    project.trust()
    assert project.load().approved_only


def test_link_out_of_the_checkout_is_not_read(project, tmp_path):
    project.configure_globally(TRUST_ALL)
    folder = write(project, "good").parent
    (folder / "link.toml").symlink_to(project.write(tmp_path / "other.toml", GOOD))
    assert len(project.load().lessons) == 1
    folder.rename(tmp_path / "moved")
    folder.symlink_to(tmp_path / "moved")
    assert not project.load().lessons


def test_files_past_the_limit_are_not_read(project, monkeypatch):
    monkeypatch.setattr(lesson_files, "MAX_FILES", 2)
    project.configure_globally(TRUST_ALL)
    for name in "abc":
        write(project, name)
    settings = project.load()
    assert (len(settings.lessons), "first 2" in settings.warnings[0]) == (2, True)


@given(st.text(min_size=1))
def test_any_text_is_written_as_it_is_read(text):
    written = lesson_files.text_of({"fix": text, "match": {"needs": [text]}}, "A note.")
    shown = lesson_files.visible(text)
    assert tomllib.loads(written) == {"fix": shown, "match": {"needs": [shown]}}
