"""The value of a variable is often the fix. It reaches the agent whole, by every way there is."""

import pytest

from oncebitten.core.variables import without_placeholders
from tests.support import stories
from tests.support.captures import capture, files_holding, hint
from tests.support.lived_in import TODAY
from tests.support.sessions import ROOT, History, advice_of, sh

BUILD, NO_GCC = "go build ./...", 'cgo: C compiler "gcc" not found: executable file not found'
FAILS = sh(BUILD, NO_GCC, 1)


def taught(oncebitten, folder, setting="CGO_ENABLED=0"):
    session = stories.session().bash(BUILD, NO_GCC, 1).bash(f"{setting} {BUILD}", "")
    oncebitten("learn", stories.write_history(folder, session), *TODAY)


def served():
    return hint(BUILD, NO_GCC, cwd="/src/app")


@pytest.mark.parametrize(
    ("command", "told"),
    [
        (f"CGO_ENABLED=0 {BUILD}", "`CGO_ENABLED=0`"),
        (f"export PATH=/opt/gcc/bin:$PATH && {BUILD}", "`PATH=/opt/gcc/bin:$PATH`"),
        (f"env CC={ROOT}/tools/cc {BUILD}", "`CC=$PWD/tools/cc`"),
        (f"GCC_NAME=ours {BUILD}", "`GCC_NAME` to a name"),
    ],
)
def test_a_learned_fix_gives_the_value_or_its_kind(command, told):
    assert told in advice_of(FAILS, sh(command))


def test_a_step_to_run_first_keeps_its_variables():
    fails = sh("npm test", 'error: relation "users" does not exist', 1)
    advice = advice_of(fails, sh("NODE_ENV=test npm run migrate"), sh("npm test"))
    assert "`npm run migrate`" in advice
    assert "`NODE_ENV=test`" in advice


def test_two_choices_are_two_fixes_and_two_folders_one():
    history = History()
    for value in (0, 0, 1):
        history.session(FAILS, sh(f"CGO_ENABLED={value} {BUILD}"))
    assert "`CGO_ENABLED=0` for the command. (Worked 2 of 2" in history.hint(FAILS)
    history = History()
    for name in "abc":
        history.session(FAILS, sh(f"GOCACHE=/tmp/{name} {BUILD}"))
    assert "Worked 3 of 3" in history.hint(FAILS)


def test_a_fix_keeps_its_value_through_redaction_export_and_import(
    oncebitten, database, tmp_path, monkeypatch
):
    taught(oncebitten, tmp_path / "history")
    assert oncebitten.json("redact", "--stored", *TODAY)["failures"] == 0
    assert "CGO_ENABLED=0" in served()
    oncebitten("export", "--all", "--output", tmp_path / "export")
    monkeypatch.setenv("ONCEBITTEN_HOME", str(tmp_path / "other"))
    monkeypatch.delenv("ONCEBITTEN_DATABASE_URL", raising=False)
    oncebitten("import", tmp_path / "export", *TODAY)
    assert "CGO_ENABLED=0" in served()


def test_a_correction_keeps_it_and_the_captured_command_does_not(oncebitten):
    path = capture(f"AWS_PROFILE=wrong {BUILD}", NO_GCC)
    oncebitten("correct", path, "--correction", f"Run `AWS_PROFILE=acme {BUILD}`")
    assert oncebitten.json("redact", "--stored")["files"] == []
    assert "AWS_PROFILE=acme" in hint(BUILD, NO_GCC)
    assert "AWS_PROFILE=acme" in capture(BUILD, NO_GCC).read_text()
    assert "wrong" not in path.read_text()


def test_an_agents_note_keeps_no_more_than_a_fix(oncebitten):
    note = f"Run `AWS_PROFILE=acme CGO_ENABLED=0 {BUILD}`"
    oncebitten("correct", capture(BUILD, NO_GCC), "--correction", note, "--by-agent")
    assert f"Set `AWS_PROFILE` to a name, then: Run `CGO_ENABLED=0 {BUILD}`" in hint(BUILD, NO_GCC)


def test_one_setting_turns_it_off(oncebitten, home, tmp_path):
    (store := home / ".oncebitten").mkdir()
    (store / "config.toml").write_text("[learnings.redaction]\nkeep_harmless_values = false\n")
    taught(oncebitten, tmp_path)
    oncebitten("correct", capture(), "--correction", "Run `CGO_ENABLED=0 make`")
    assert "`CGO_ENABLED` to a number" in served()
    assert not files_holding(store, "CGO_ENABLED=0")


@pytest.mark.parametrize(
    ("advice", "worded"),
    [
        ("Run `A=[REDACTED:number] make`", "Set `A` to a number, then: Run `make`"),
        ("export A=[REDACTED:path] && make", "Set `A` to a path, then: make"),
        (
            "A=[REDACTED:url] MY_KEY='[REDACTED:api-key]' make",
            "Set `A` to a URL and `MY_KEY` to your own secret, then: make",
        ),
        ("It needs A=[REDACTED:number] here", "It needs A here (set `A` to a number)"),
        ("Run `A=1 make`", "Run `A=1 make`"),
    ],
)
def test_no_placeholder_poses_as_something_to_type(advice, worded):
    assert without_placeholders(advice) == worded
