"""Each row of the table beside a near miss. Where the shell is at fault, the real one judges."""

import shutil
import subprocess

import pytest

from oncebitten.causes.foresight import FORESIGHTS
from oncebitten.causes.match import cause_of, named
from oncebitten.lessons.triggers import CommandLine
from tests.support.needs import lacking

#: A command that fails, and some that don't.
IN_ZSH = {
    "zsh-glob-for-program": ("grep -rn x . --include=*.py", "grep -rn x . --include='*.py'"),
    "zsh-equals": ("echo a; echo ===", "echo '==='", "[[ a == a ]]", "echo a==b"),
    "zsh-read-only-variable": ("true; status=$?", "rc=$?", "echo status=1"),
    "zsh-path-variable": ("path=a/b; ls", "path=(/bin /usr/bin); ls", "echo path=a"),
    "zsh-bash-builtin": ("mapfile -t lines < /dev/null", "echo mapfile"),
    "zsh-bash-expansion": ('a=b; echo "${!a}"', "echo '${!a}'"),
    "backtick-in-double-quotes": ('echo "a ``` fence"', 'echo "`pwd`"', "echo 'a ` b'"),
}
OTHERS = {
    "printf-leading-dash": ("printf '--- a\\n'", "printf -- '--- a'", "printf -v x a"),
    "bash-3": ("declare -A seen", "declare -a seen"),
    "powershell-here-document": ("python - <<'PY'\nprint(1)\nPY", "python -c 'print(1 << 2)'"),
    "powershell-environment": ("export CI=1", "git export"),
    "powershell-unix-filter": ("git log | head -3", "git log | Select-Object -First 3 # head"),
    "powershell-source": ("source .venv/bin/activate", "ls source"),
    "powershell-unix-flags": ("ls -la", "ls -la_x.txt", "git ls -la"),
    "powershell-braces": ("git rev-parse HEAD^{tree}", "git rev-parse 'HEAD^{tree}'"),
    "windows-no-python": ("python a.py", "py a.py python"),
    "bsd-sed-in-place": ("sed -i 's/a/b/' x", "sed -i '' 's/a/b/' x", "sed -i.bak s/a/b/ x"),
    "gnu-sed-in-place": ("sed -i '' 's/a/b/' x", "sed -i 's/a/b/' x"),
    "bsd-date": ("date -u -d yesterday", "date -u +%d"),
    "gnu-date": ("date -v-1d", "date -u"),
    "grep-without-perl-patterns": ("grep -oP 'a' x", "grep -e -P x", "grep -n 'a -P' x"),
    "bsd-cat": ("sed 3q x | cat -A", "cat -vet x"),
    "bsd-stat": ("stat -c %s x", "stat -f %z x", "stat -c %s x 2>/dev/null || stat -f %z x"),
    "gnu-stat": ("stat -f '%z' x", "stat -f /"),
    "bsd-head": ("head -n -1 x", "head -n 1 x", "head -1 x"),
    "gnu-tail": ("tail -r x", "tail -f x"),
    "find-without-printf": ("find . -printf '%p'", "find . -name '-printf'"),
    "bsd-ls": ("ls -l --time-style=iso", "ls -lT"),
    "bsd-du": ("du -h --max-depth=1", "du -h -d 1"),
    "bsd-ps": ("ps aux --sort=-rss", "ps aux"),
    "no-timeout": ("make && timeout 5 make test", "pytest --timeout 5", "timeout 5 a || a"),
    "no-python": ("python a.py", "python3 a.py", "uv run python a.py", ". v/activate; python a"),
    "no-pip": ("pip list", "pip3 list", "command -v pip && pip list"),
    "no-gnu-checksum": ("sha256sum x", "shasum -a 256 sha256sum"),
    "no-compose-plugin": ("docker compose up", "docker-compose up"),
    "nvm-not-loaded": ("nvm use", ". ~/.nvm/nvm.sh && nvm use"),
    "rg-grep-flags": ("rg x --include=a", "rg -- --include"),
    "rg-file-type": ("rg x -t tsx", "rg tsx -t ts"),
    "git-flag-after-path": ("git commit -- a -m 'x'", "git commit -m 'x' -- a"),
    "git-no-stat": ("git show --no-stat", "git merge --no-stat"),
    "gh-api-repo-flag": ("gh api user --repo a/b", "gh pr list --repo a/b"),
    "gh-jq-arguments": ("gh pr list --jq . --arg a b", "gh pr list | jq --arg a b ."),
    "gh-slurp-with-jq": ("gh api x --slurp --jq .", "gh api x --slurp | jq -q ."),
    "gh-review-comment-path": (
        "gh api repos/a/b/pulls/comments/7/replies -f body=x",
        "gh api repos/a/b/pulls/3/comments/7/replies -f body=x",
    ),
    "gh-checks-fields": ("gh pr checks --json name,status", "gh pr checks --json name,state"),
    "gh-review-threads": ("gh pr view --json id,reviewThreads", "gh api graphql -f reviewThreads"),
    "gh-merged-field": ("gh pr view 3 --json state,merged", "gh pr view 3 --json mergedAt"),
    "gh-diff-path": ("gh pr diff 3 -- src", "gh pr diff 3 | grep -- src"),
    "gh-diff-stat": ("gh pr diff 3 --stat", "git diff --stat"),
    "cargo-test-one-filter": (
        "cargo test -p shop --lib cart tax",
        "cargo test -p shop cart",
        "cargo test --test api cart -- tax",
        "cargo test --features a cart",
    ),
    "cargo-test-harness-flag": ("cargo test a --nocapture", "cargo test a -- --nocapture"),
    "cargo-no-library": ("cargo test a --lib", "cargo test -p other --lib"),
    "golangci-lint-2-flags": ("golangci-lint run --disable-all", "golangci-lint run"),
    "pytest-xdist-missing": ("uv run pytest -n auto", "pytest -q | grep -n a"),
    "pytest-timeout-missing": ("pytest --timeout=5", "pytest -k timeout"),
    "jest-path-patterns": ("npx jest --testPathPattern a", "npx jest --testPathPatterns a"),
}
MISSING = {
    name: (f"{name[3:]} x", f"echo {name[3:]}")
    for name in FORESIGHTS.keys() - IN_ZSH.keys() - OTHERS.keys()
}
SAMPLES = IN_ZSH | OTHERS | MISSING


@pytest.mark.parametrize("name", sorted(SAMPLES))
def test_a_row_fits_its_command_and_not_the_near_misses(name):
    fitting = [one for one in SAMPLES[name] if CommandLine(one).fits({"cause": name})]
    assert fitting == [SAMPLES[name][0]]
    assert named(name).fact


@pytest.mark.parametrize("name", IN_ZSH)
def test_zsh_refuses_just_what_the_row_fits(name, tmp_path):
    (tmp_path / "a.py").write_text("x\n")

    def cause(command):
        done = subprocess.run(
            [shutil.which("zsh") or lacking("zsh"), "-fc", command],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            check=False,
        )
        return done.stderr and getattr(cause_of(command, done.stderr), "name", done.stderr)

    assert [cause(one) for one in IN_ZSH[name]] == [name] + [""] * (len(IN_ZSH[name]) - 1)
