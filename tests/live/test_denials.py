"""A call that a hook or a permission rule stops never ran, so nothing is learned from it."""

import json

import pytest

from tests.support import rig
from tests.support.git import repository

#: It reads like a program's error, so that only its place in the transcript tells it from one.
REASON = "Error: deploy.sh: permission denied"
DENIED, FAILING = "sh deploy.sh --force", "python3 -c 'import absent_module'"
ANSWERS = {
    "json": f"echo '{json.dumps({'decision': 'block', 'reason': REASON})}'",
    "status": f"echo '{REASON}' >&2; exit 2",
}
PLUGIN = f"""export const Guard = async () => ({{
  "tool.execute.before": async (input, output) => {{
    if (JSON.stringify(output.args).includes("--force")) throw new Error("{REASON}")
  }},
}})
"""
PLUGIN_2 = f"""export default {{
  id: "guard",
  async setup(ctx) {{
    await ctx.tool.hook("execute.before", ({{ input }}) => {{
      if (input.command.includes("--force")) throw new Error("{REASON}")
    }})
  }},
}}
"""
EXTENSION = f"""export default (pi) => pi.on("tool_call", ({{ input }}) => {{
  if (input.command.includes("--force")) return {{ block: true, reason: "{REASON}" }}
}})
"""


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def deny(client, how, home):
    script = home / "guard.sh"
    write(script, f"grep -q -e --force || exit 0\n{ANSWERS.get(how)}\n")
    hooks = [{"hooks": [{"type": "command", "command": f"sh {script}"}]}]
    name, content = {
        ("claude-code", "hook"): (".claude/settings.json", {"hooks": {"PreToolUse": hooks}}),
        ("claude-code", "rule"): (
            ".claude/settings.json",
            {"permissions": {"deny": ["Bash(sh deploy.sh:*)"]}},
        ),
        ("codex", "hook"): (".codex/hooks.json", {"hooks": {"PreToolUse": hooks}}),
        ("codex", "rule"): (
            ".codex/rules/default.rules",
            'prefix_rule(pattern=["sh", "deploy.sh"], decision="forbidden")',
        ),
        ("gemini-cli", "hook"): (".gemini/settings.json", {"hooks": {"BeforeTool": hooks}}),
        ("gemini-cli", "rule"): (
            ".gemini/policies/deny.toml",
            '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "sh deploy.sh"\n'
            f'decision = "deny"\npriority = 900\ndenyMessage = "{REASON}"\n',
        ),
        ("opencode", "hook"): (".config/opencode/plugins/guard.js", PLUGIN),
        ("opencode", "rule"): (
            ".config/opencode/opencode.json",
            {"permission": {"bash": {"*": "allow", "sh deploy.sh*": "deny"}}},
        ),
        ("opencode2", "hook"): (".config/opencode/plugins/guard.js", PLUGIN_2),
        ("opencode2", "rule"): (
            ".config/opencode/opencode.json",
            {"permission": {"bash": {"*": "allow", "sh deploy.sh*": "deny"}}},
        ),
        ("pi", "hook"): (".pi/agent/extensions/guard.js", EXTENSION),
    }[client, "rule" if how == "rule" else "hook"]
    write(home / name, content)


@pytest.mark.parametrize(
    ("client", "how", "options"),
    [
        *(("claude-code", how, []) for how in ("json", "status", "rule")),
        *(("codex", how, []) for how in ("json", "rule")),
        *(("codex", how, ["--", "-m", "gpt-5.5"]) for how in ("json", "rule")),
        *(("gemini-cli", how, []) for how in ("json", "rule")),
        *(("opencode", how, []) for how in ("json", "rule")),
        *(("opencode2", how, []) for how in ("json", "rule")),
        ("pi", "json", []),
    ],
)
def test_only_the_call_that_ran_is_a_failure(client, how, options, oncebitten, home, tmp_path):
    project = repository(tmp_path / "shop")
    write(project / "deploy.sh", "touch ran\n")
    deny(client, how, home)
    rig.play(client, home, project, DENIED, FAILING, options=options)
    assert not (project / "ran").exists()
    assert oncebitten.json("learn")["calls"] >= 1
    assert [row["command"] for row in oncebitten.json("list", "--all")] == [FAILING]


def test_uninstall_leaves_codexs_approval_of_a_later_hook_standing(oncebitten, home, tmp_path):
    project, hooks_file = repository(tmp_path / "shop"), home / ".codex/hooks.json"
    oncebitten("install", "codex")
    settings = json.loads(hooks_file.read_text())
    theirs = {"type": "command", "command": f"touch {project}/noted"}
    settings["hooks"]["UserPromptSubmit"].append({"hooks": [theirs]})
    write(hooks_file, settings)
    rig.play("codex", home, project, "true")
    rig.wait_for_learner(home)
    (project / "noted").unlink()
    oncebitten("uninstall")
    assert "oncebitten" not in hooks_file.read_text()
    rig.play("codex", home, project, "true", approve=False)
    assert (project / "noted").exists()
