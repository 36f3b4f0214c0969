import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oncebitten.clients.codex import scripts
from oncebitten.clients.codex.javascript import UNKNOWN, trace

PIECES = [
    *"()[]{},;.=+?:`\"'/\\",
    *("=>", "...", "${", "const", "a", "b", "0", "for", "of", "if", "try", "catch", "return"),
    *("function", "text", "tools.shell_command", "tools.write_stdin", "cmd", "session_id"),
    *(".map", ".push", ".join", ".output", ".catch", "Promise.allSettled", "'\ufdd09\ufdd1'"),
]


@pytest.mark.parametrize(
    ("source", "commands"),
    [
        (r"""tools.run({"cmd": "a \"b\"\n\u00e9"})""", ['a "b"\né']),
        (r"tools.run({cmd: 'it\'s \x41\u{1F600}'})", ["it's A😀"]),
        (r"tools.run({cmd: String.raw`a\n`})", [r"a\n"]),
        ("const n = 7, cmd = `gh ${n} \\${HOME}`\ntools.run({cmd})", ["gh 7 ${HOME}"]),
        ("tools.run({cmd: ['a', 'b'].join(' && ') + ' c'})", ["a && b c"]),
        ("const base = {cmd: 'a'}; tools.run({...base, tty: true})", ["a"]),
        ("for (const [n, cmd] of [[1, 'a'], [2, 'b']]) await tools.run({cmd})", ["a", "b"]),
        (
            "const c = ['a', 'b']; for (let i = 0; i < c.length; i++) tools.run({cmd: c[i]})",
            ["a", "b"],
        ),
        ("await Promise.all(['a', 'b'].map(async cmd => tools.run({cmd})))", ["a", "b"]),
        ("async function sh(cmd) { return tools.run({cmd}) }\nsh('a'); sh('b')", ["a", "b"]),
        ("// tools.run({cmd: 'a'})\n/* tools.run() */ text('tools.run()')", []),
        ("const re = /['(]/; tools.run({cmd: 'a'})", ["a"]),
        ("tools.run({cmd: 'cat ' + load('path')})", [f"cat {UNKNOWN}"]),
    ],
)
def test_arguments_of_calls(source, commands):
    assert [call.argument["cmd"] for call in trace(source).calls] == commands


@pytest.mark.parametrize(
    "rest",
    [
        "(" * 100_000,
        "function f() { f(); f() } f()",
        "let s = 'xx';" + "s = s + s;" * 100,
        "const a = []; a.push(a); text(a)",
        "let a = [1];" + "a = [a, a];" * 100 + "text(a)",
        '\\"' * 200_000,
    ],
    ids=["deep", "recursive", "doubling", "cyclic", "shared", "quotes"],
)
def test_explosive_script_is_given_up(rest):
    assert len(trace(f"tools.run({{cmd: 'a'}}); {rest}").calls) <= 1


@settings(max_examples=500, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=30), st.sampled_from(["completed", "failed"]))
def test_any_script_that_failed_gives_one_failure(pieces, state):
    script = scripts.Script("c1", " ".join(pieces), "/src", None, 1)
    script.take([f"Script {state}\n", '{"output": 5}', "Script error:\nTypeError: x"])
    assert sum(call.has_thrown for call in scripts.calls_of(script)) == (state == "failed")
