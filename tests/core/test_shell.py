import pytest
import tree_sitter
import tree_sitter_bash
from hypothesis import given, settings
from hypothesis import strategies as st

from oncebitten.core.shell import split


def texts(command):
    return [part.text for part in split(command)]


@pytest.mark.parametrize(
    ("command", "parts"),
    [
        ("a && b || c; d\ne", ["a", "b", "c", "d", "e"]),
        ("a | b |& c && d", ["a | b |& c", "d"]),
        ("a 2>&1 && b &>log", ["a 2>&1", "b &>log"]),
        ("serve & curl x", ["serve", "curl x"]),
        ("echo 'a && b' \"c; d\" e\\;f", ["echo 'a && b' \"c; d\" e\\;f"]),
        (
            "echo $(a && b) `c; d` ${e:-;} $((1 && 2))",
            ["echo $(a && b) `c; d` ${e:-;} $((1 && 2))"],
        ),
        ("# a && b\nc # d; e\nf#g", ["c", "f#g"]),
        ("a &&\n  b \\\n  --flag", ["a", "b \\\n  --flag"]),
        ("(a; b) && { c; d; } && e", ["(a; b)", "{ c; d; }", "e"]),
        ("for x in 1 2; do a; done; b", ["for x in 1 2; do a; done", "b"]),
        ("if a; then b; else c; fi && d", ["if a; then b; else c; fi", "d"]),
        ("case $x in a) b;; *) c;; esac; d", ["case $x in a) b;; *) c;; esac", "d"]),
        ("[[ -f a && -f b ]] && c", ["[[ -f a && -f b ]]", "c"]),
        ("f() { a; b; }; f", ["f() { a; b; }", "f"]),
        ("echo done; echo fi", ["echo done", "echo fi"]),
        ("cat >f <<'E'\na && b\nE\nc", ["cat >f <<'E'\na && b\nE", "c"]),
        ("py - <<E && b\nx; y\nE\nc", ["py - <<E", "b", "c"]),
        ('ci -m "$(cat <<E\nit\'s )\nE\n)" && b', ['ci -m "$(cat <<E\nit\'s )\nE\n)"', "b"]),
        ("diff <(a; b) c && d", ["diff <(a; b) c", "d"]),
        ("echo 'never closed && b", ["echo 'never closed && b"]),
        ("", []),
    ],
)
def test_splits_at_the_top_level_only(command, parts):
    assert texts(command) == parts


def test_words_lose_their_quotes_and_keep_their_spelling_apart():
    (stage,) = split("""A=1 grep -e 'a b' "c\\"d" e\\ f 2>/dev/null""")[0].stages
    assert stage.assignments == ["A=1"]
    assert stage.words == ["grep", "-e", "a b", 'c"d', "e f"]
    assert stage.written[2] == "'a b'"
    assert stage.redirects == [("2>", "/dev/null")]


def test_leaves_reach_into_loops_and_substitutions():
    (part,) = split("for f in a b; do lint $(find .) | tee; done")
    assert [stage.words[0] for stage in part.leaves()] == ["lint", "tee"]
    assert [stage.words[0] for stage in part.leaves(substituted=True)] == ["find", "lint", "tee"]


_WORDS = st.sampled_from(
    [
        "x",
        "--flag=1",
        "'a && b'",
        '"c; d"',
        "e\\;f",
        "$(g || h)",
        "${i:-j}",
        "`k; l`",
        "done",
        "2>&1",
    ]
)
_SIMPLE = st.lists(_WORDS, max_size=3).map(lambda words: " ".join(["run", *words]))
_JOINERS = st.sampled_from([" && ", " || ", "; ", "\n", " &&\n", " # note; more\n"])


def _lists(parts):
    pairs = st.lists(st.tuples(_JOINERS, parts), max_size=3)
    return st.tuples(parts, pairs).map(lambda p: p[0] + "".join(j + c for j, c in p[1]))


def _nested(inner):
    forms = ["( {} )", "{{ {}; }}", "if true; then {}; fi", "for v in a; do {}; done"]
    compound = st.tuples(st.sampled_from(forms), _lists(inner)).map(lambda p: p[0].format(p[1]))
    return compound | st.tuples(inner, _SIMPLE).map(" | ".join)


def _count_parts(node):
    if node.type in ("program", "list"):
        return sum(_count_parts(child) for child in node.named_children)
    # The grammar hangs a trailing redirect, and what is piped from it, on the whole list before.
    if node.type in ("redirected_statement", "pipeline"):
        return 1 + sum(
            _count_parts(child) - 1
            for child in node.named_children
            if child.type[-8:] != "redirect"
        )
    return node.type != "comment"


@settings(derandomize=True, max_examples=300, deadline=None)
@given(_lists(st.recursive(_SIMPLE, _nested, max_leaves=6)))
def test_agrees_with_tree_sitter(command):
    parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))
    tree = parser.parse(command.encode()).root_node
    if not tree.has_error:
        assert len(split(command)) == _count_parts(tree)


_PIECES = [*"()'\"`$\\{}<>|&;#\n =a2", "<<", "$(", "if ", "fi", "case ", "esac", "[[", "function "]


@settings(derandomize=True, max_examples=1500, deadline=None)
@given(st.lists(st.sampled_from(_PIECES), max_size=25).map("".join))
def test_any_text_gives_parts_that_are_pieces_of_it(command):
    assert all(part.text in command and part.stages for part in split(command))


@pytest.mark.parametrize("opener", ["(", "$(", "{ ", '"$(', "if "])
def test_deep_nesting_is_one_part(opener):
    assert len(split("a; " + "b | " + opener * 5000)) == 2
