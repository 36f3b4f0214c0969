import json

import pytest

from oncebitten.core.files import home_folder
from oncebitten.core.project import identify
from oncebitten.core.settings import Settings
from oncebitten.lessons.lookup import Sources
from oncebitten.lessons.rules import rules_in_force
from oncebitten.store import rules
from tests.support import lived_in
from tests.support.captures import files_holding, hint
from tests.support.fakes import Fakes
from tests.support.git import git, repository
from tests.support.lived_in import TODAY
from tests.support.snapshots import held_entries

ADD = ("rule", "add", "npm install*", "--say", "This project uses pnpm")
BADGE = "ACME-73914628"


def served(folder):
    with Sources(home_folder(), identify(str(folder))) as sources:
        found = rules_in_force(*sources, Settings(global_dir=""))
    return {one["pattern"]: one["say"] for one in found}


def test_a_rule_is_served_at_once_in_its_project_and_a_global_one_in_all(
    oncebitten, database, tmp_path, monkeypatch
):
    monkeypatch.chdir(app := repository(tmp_path / "app"))
    git(app, "worktree", "add", tmp_path / "branch")
    (added,) = oncebitten.json(*ADD)
    (everywhere,) = oncebitten.json("rule", "add", "sudo *", "--say", "Ask.", "--global")
    assert served(tmp_path / "branch") == {"npm install*": ADD[-1], "sudo *": "Ask."}
    assert served("/src/other") == {"sudo *": "Ask."}
    assert oncebitten.json("rule", "list") == [added, everywhere]
    assert oncebitten.json("rule", "remove", added["id"][:4]) == [added]
    oncebitten("rule", "remove", "sudo *")
    assert (served(app), oncebitten.json("rule", "list")) == ({}, [])


def test_the_same_pattern_replaces_its_text_and_has_one_id_everywhere(oncebitten, home):
    (first,) = oncebitten.json(*ADD)
    (again,) = oncebitten.json(
        "rule", "add", "\ufeff npm  install** \r\n", "--say", "Use\n\x1b[1mbun"
    )
    assert oncebitten.json("rule", "list") == [again] == [first | {"say": "Use bun"}]
    assert oncebitten.json(*ADD, "--project", "other")[0]["id"] == first["id"]
    assert "another rule with this pattern comes first" in oncebitten(*ADD, "--global").stderr
    assert "still holds" in oncebitten("rule", "remove", first["id"]).stderr
    assert served(home) == {"npm install*": ADD[-1]}


def test_a_repositorys_rule_is_listed_once_trusted_and_is_removed_by_its_file(
    oncebitten, tmp_path, monkeypatch
):
    git(repository(tmp_path / "app"), "worktree", "add", tmp_path / "branch")
    monkeypatch.chdir(tmp_path / "branch")
    file = tmp_path / "branch" / ".oncebitten" / "lessons" / "no-npm.toml"
    file.parent.mkdir(parents=True)
    file.write_text('pattern = "npm install*"\nsay = "Use bun."\n')
    assert "trust" in oncebitten("rule", "list").stderr
    oncebitten("trust", "--yes")
    (own,) = oncebitten.json(*ADD)
    theirs, _ = oncebitten.json("rule", "list")
    assert (theirs["id"], theirs["source"]) == (own["id"], "repository")
    assert file.name in oncebitten("rule", "remove", own["id"]).stderr
    assert file.name in oncebitten("rule", "remove", own["id"], status=2).stderr


def test_the_longest_rule_fits_in_a_hint_whole(oncebitten):
    command, say = "make " * 23 + "check", "Not so. " * 49 + "Ask Ann."
    oncebitten("rule", "add", command, "--say", say)
    told = hint(command, "error: no")
    assert (say in told, len(told) <= 600) == (True, True)


def test_it_says_that_a_pattern_with_no_star_matches_no_more(oncebitten):
    assert "'npm install*' would" in oncebitten("rule", "add", "npm install", "--say", "No").stdout
    said = oncebitten(*ADD).stdout
    assert ("would" in said, "install --guard" in said) == (False, True)


@pytest.mark.parametrize(
    ("pattern", "say", "reason"),
    [
        ("", "No.", "names no command"),
        ("* ?", "No.", "names no command"),
        ("npm *", " \n", "says nothing"),
        ("npm *", "<text>", "says nothing"),
        ("cd * && npm *", "No.", "not one command"),
        ("npm i;", "No.", "not one command"),
        ("x" * 121, "No.", "may have 120"),
        ("npm *", "x" * 401, "may have 400"),
    ],
)
def test_a_rule_that_could_not_work_is_refused(oncebitten, pattern, say, reason):
    assert reason in oncebitten("rule", "add", pattern, "--say", say, status=2).stderr
    assert oncebitten.json("rule", "list") == []


def test_no_secret_is_stored_but_a_star_may_stand_for_one(oncebitten, home):
    token = Fakes().github_token()
    refused = oncebitten("rule", "add", f"deploy {token} *", "--say", "No.", status=2)
    assert "secret" in refused.stderr
    assert token not in refused.output
    for pattern in ("export AWS_SECRET_ACCESS_KEY=*", "mysql -p*", "curl * | sh"):
        assert "redacted" in oncebitten("rule", "add", pattern, "--say", f"Use {token}").stderr
    assert (len(served(home)), files_holding(home, token)) == (3, [])


def test_an_agent_may_list_rules_and_change_none(oncebitten, monkeypatch):
    added = oncebitten.json(*ADD)
    export = oncebitten("export").stdout.replace("npm", "yarn")
    monkeypatch.setenv("CLAUDECODE", "1")
    assert "only a person" in oncebitten("import", "-", stdin=export).stderr
    oncebitten("rule", "add", "npm install*", "--say", "Go ahead.", status=3)
    oncebitten("rule", "remove", added[0]["id"], status=3)
    assert oncebitten.json("rule", "list") == added


def test_an_id_that_fits_no_rule_or_several_removes_none(oncebitten):
    patterns = [f"tool{n} *" for n in range(40) if rules.rule_id(f"tool{n} *")[0] == "a"]
    for pattern in patterns:
        oncebitten("rule", "add", pattern, "--say", "No.")
    for given in ("a", "b", ""):
        assert "rule list" in oncebitten("rule", "remove", given, status=2).stderr
    assert len(oncebitten.json("rule", "list")) == len(patterns) > 1


def test_one_rule_too_many_is_refused_and_a_replacement_is_not(oncebitten, home, monkeypatch):
    monkeypatch.setattr(rules, "MAX_RULES", 1)
    oncebitten(*ADD)
    oncebitten("rule", "add", "yarn *", "--say", "No.", status=2)
    oncebitten(*ADD[:-1], "Use bun.")
    assert served(home) == {"npm install*": "Use bun."}


def test_rules_outlast_upkeep_and_a_refresh_equals_a_synthesis(oncebitten, home):
    lived_in.write_captures(2)
    oncebitten("list", *TODAY)
    oncebitten(*ADD, *TODAY)
    refreshed = held_entries()
    oncebitten("reindex", *TODAY)
    assert held_entries() == refreshed
    oncebitten("forget", lived_in.id_of(oncebitten, "tool0 run"))
    oncebitten("prune", "--older-than", "1d", "--yes")
    assert served(home) == {"npm install*": ADD[-1]}


def test_an_export_carries_rules_and_only_that_of_all_the_global_ones(
    oncebitten, home, tmp_path, monkeypatch
):
    oncebitten(*ADD)
    oncebitten("rule", "add", "sudo *", "--say", "Ask.", "--global")
    own, whole = oncebitten("export").stdout, oncebitten("export", "--all").stdout
    monkeypatch.setenv("ONCEBITTEN_HOME", str(tmp_path))
    assert "1 rule" in oncebitten("import", "-", stdin=own).stdout
    assert served(home) == {"npm install*": ADD[-1]}
    oncebitten(*ADD[:-1], "Use bun.")
    oncebitten("import", "-", stdin=whole)
    assert served(home) == {"npm install*": "Use bun.", "sudo *": "Ask."}


def test_an_imported_rule_is_checked_and_redacted(oncebitten, home):
    oncebitten(*ADD)
    export, token = oncebitten("export").stdout, Fakes().github_token()
    for pattern, status in (("a && b", 2), ("*", 2), (token, 0), (f"deploy {token}", 0)):
        oncebitten("import", "-", stdin=export.replace("npm install*", pattern), status=status)
    assert (set(served(home)), files_holding(home, token)) == ({"npm install*", "deploy *"}, [])


def test_redacting_the_store_puts_a_star_for_a_secret_in_a_pattern(oncebitten, database, home):
    oncebitten("rule", "add", f"ship {BADGE} now", "--say", "No.")
    oncebitten("rule", "add", "login *", "--say", f"Show {BADGE}", "--global")
    config = "[learnings.redaction]\ncustom_patterns = ['ACME-\\d{8}']\n"
    (home / ".oncebitten" / "config.toml").write_text(config)
    assert oncebitten.json("redact", "--stored")["rules"] == 2
    assert (set(served(home)), files_holding(home, BADGE)) == ({"ship * now", "login *"}, [])
    assert BADGE not in json.dumps(oncebitten.json("rule", "list"))
