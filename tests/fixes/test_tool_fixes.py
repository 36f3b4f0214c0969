from tests.support.sessions import advice_of, edit, fix_of, read, sh, tool


def test_a_refused_edit_is_fixed_by_reading_and_is_no_advice():
    fix = fix_of(
        edit("a.py", "File has not been read yet."), read("b.py"), read("a.py"), edit("a.py")
    )
    assert (fix.kind, fix.call_ids, fix.remedy) == ("reread", ("3", "4"), None)


def test_an_edit_of_another_file_is_no_fix():
    assert fix_of(edit("a.py", "String to replace not found in file."), edit("b.py")) is None


def test_a_file_found_elsewhere_is_advice():
    missed = read("lib/cart.py", "File does not exist.")
    assert advice_of(missed, read("src/cart.py")) == "Use `src/cart.py` in place of `lib/cart.py`."
    assert fix_of(missed, read("lib/user.py")) is None


def test_a_changed_argument_is_advice():
    def create(team, error=""):
        return tool("mcp__tracker__create", "other", {"title": "Fix the cart", "team": team}, error)

    assert advice_of(create("Web", "Team not found"), create("Shop")) == (
        "Give `team: Shop` in place of `team: Web`."
    )


def test_the_shell_stands_in_for_a_broken_tool():
    broken = tool(
        "Grep", "search", {"pattern": "def total"}, "Error: the search service is not installed"
    )
    assert advice_of(broken, sh("grep -rn 'def total' src", "a")) == (
        "Use the shell for this: `grep -rn …`."
    )
    assert fix_of(broken, sh("grep -rn other src", "a")) is None
