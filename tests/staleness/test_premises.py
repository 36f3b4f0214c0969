import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncebitten.fixes.approval import remedy_of_text
from oncebitten.staleness.premises import Dependency, dependencies_of
from oncebitten.staleness.references import Trace, advised_files, failing_files, folders_of
from tests.support.sessions import ROOT, failures_of, sh

NO_YAML = "ModuleNotFoundError: No module named 'yaml'"
BAD_CODE = "src/a.ts(1,2): error TS2322: Type 'string' is not assignable to type 'number'."


def trace(command="make", error="make: *** No rule to make target 'x'.", cwd=ROOT, start=None):
    (failure,) = failures_of(sh(command, error, 1))
    start = cwd if start is None else start
    return Trace(0, failure.command, failure.full_chain, failure.problem, cwd, start)


def first_paths(references):
    return [one.paths[0] for one in references]


@pytest.mark.parametrize(
    ("advice", "paths"),
    [
        ("Use `a/b.go` in place of `c/b.go`.", ["a/b.go"]),
        ("Run it from `web`.", ["web"]),
        ("Run `cp .env.example .env` first.", [".env.example"]),
        ("Run `./setup.sh`, then `make -f Makefile docs` first.", ["setup.sh", "Makefile"]),
        ("Add `--config=ci/lint.toml`.", ["ci/lint.toml"]),
        ("uv run python deploy/render.py > out.yaml", ["deploy/render.py"]),
        ("Add a null check in src/api.ts:42.", ["src/api.ts"]),
        ("Don't use old.sh, use new.sh instead", ["new.sh"]),
        ("Replace a/x.py with b/x.py", ["b/x.py"]),
        ("old.sh is deprecated; run new.sh", ["new.sh"]),
        ("Run `go test ./pkg/...` first.", ["pkg"]),
        ("Run `pytest` without `tests/slow.py`.", []),
        ("Run `rm -f app.cache` first.", []),
        ("Run `mkdir -p data/raw` first.", []),
        ("Run `bun run build` first.", []),
        ("Run `node dist/cli.js` first.", []),
        ("Use `xxd` in place of `cat`, as in `xxd docs/a.mjs`.", []),
        ("Use `/usr/bin/head` in place of `head`.", []),
        ("Run it as `./node_modules/.bin/tsc`.", []),
        ("Read ../other/a.md, ~/a.md, $HOME/a.md or https://example.invalid/a.md", []),
    ],
)
def test_the_files_that_advice_tells_to_use(advice, paths):
    assert first_paths(advised_files(remedy_of_text(advice), trace(), ROOT)) == paths


def test_a_bare_name_is_looked_for_beside_the_missing_one():
    missing = trace("cat ci/lint.yml", "cat: ci/lint.yml: No such file or directory")
    (found,) = advised_files(
        remedy_of_text("Use `lint.yaml` in place of `lint.yml`."), missing, ROOT
    )
    assert (found.paths, found.is_location) == (("ci/lint.yaml", "lint.yaml"), True)


@pytest.mark.parametrize(
    ("command", "error", "paths"),
    [
        ("uv run python tools/a.py data.csv", NO_YAML, ["tools/a.py"]),
        ("cd tools && python a.py", NO_YAML, ["tools/a.py"]),
        ("./deploy.sh", "bash: ./deploy.sh: Permission denied", ["deploy.sh"]),
        ("npx tsc", BAD_CODE, ["src/a.ts"]),
        ("pytest tests/a.py::test_x", "AssertionError: assert 1 == 2", ["tests/a.py"]),
        ("pytest tests/a.py", NO_YAML, []),
        ("cat -A src/a.ts", "cat: illegal option -- A", []),
        ("./deploy.sh", "bash: ./deploy.sh: No such file or directory", []),
        ("python /tmp/a.py", NO_YAML, []),
    ],
)
def test_the_files_that_a_failure_is_about(command, error, paths):
    assert first_paths(failing_files([trace(command, error)], ROOT)) == paths


def test_a_file_must_be_in_every_failure():
    one, other = trace("python a.py", NO_YAML), trace("python b.py", NO_YAML)
    assert first_paths(failing_files([one, one], ROOT)) == ["a.py"]
    assert failing_files([one, other], ROOT) == []


@pytest.mark.parametrize(
    ("script", "cwd", "start", "path"),
    [
        ("tools/a.py", "", "", "tools/a.py"),
        ("a.py", f"{ROOT}/tools", ROOT, "tools/a.py"),
        ("a.py", f"{ROOT}/.worktrees/fix/tools", ROOT, "tools/a.py"),
        ("a.py", f"{ROOT}/src/worktrees/x", ROOT, "src/worktrees/x/a.py"),
        ("a.py", f"{ROOT}/.worktrees/me/fix", None, "a.py"),
        ("a.py", "/Users/x/code/app/tools", "/Users/x/code/app", "tools/a.py"),
        ("/Users/x/app/tools/a.py", "/Users/x/app", None, "tools/a.py"),
        ("a.py", "C:\\code\\app\\tools", None, "tools/a.py"),
    ],
)
def test_paths_from_other_folders_and_machines(script, cwd, start, path):
    (found,) = failing_files([trace(f"python {script}", NO_YAML, cwd, start)], ROOT)
    assert path in found.paths


@pytest.mark.parametrize(
    ("command", "error", "names"),
    [
        ("pytest", NO_YAML, ["yaml"]),
        ("python a.py", "ImportError: cannot import name 'click' from 'pydantic'", ["pydantic"]),
        ("python a.py", "AttributeError: module 'numpy' has no attribute 'float'", ["numpy"]),
        ("node a.js", "Error: Cannot find module '@scope/pkg/sub'", ["@scope/pkg/sub"]),
        ("uv run ruff --old", "error: unexpected argument '--old' found", ["ruff"]),
        ("python a.py", "KeyError: 'click'", []),
        ("pytest", "AssertionError: assert 1 == 2", []),
        ("npx jest", "Error: connect ECONNREFUSED 127.0.0.1:6379", []),
        ("git show --no-stat", "fatal: unrecognized argument: --no-stat", []),
        ("node a.js", "Error: Cannot find module './zod'", []),
    ],
)
def test_the_packages_that_a_failure_is_about(command, error, names):
    assert [
        one.name for one in dependencies_of(remedy_of_text(""), [trace(command, error)])
    ] == names


@pytest.mark.parametrize(
    ("advice", "names"),
    [
        ("Run `bun add -d zod` first.", {"zod"}),
        ("Run `pip install 'requests[socks]<3' lxml` first.", {"requests", "lxml"}),
        ("Run `bunx prettier --write FILES` first.", {"prettier"}),
        ("Pin pydantic to 1.10 for now", {"pydantic"}),
        ("Needs @types/node@18", {"@types/node"}),
        ("We are on react 17, so use ReactDOM.render", {"react"}),
        ("This needs Vue 2.", {"vue"}),
        ("Use port 3000", set()),
        ("Try with jest 3 times", set()),
        ("Then click 2 more buttons", set()),
        ("Run `bun install` first.", set()),
        ("Run `npm run build` first.", set()),
        ("Send fewer requests, and click retry", set()),
        ("Add requests to the queue", set()),
    ],
)
def test_the_packages_that_advice_names(advice, names):
    assert {one.name for one in dependencies_of(remedy_of_text(advice), [trace()])} == names


@pytest.mark.parametrize(
    ("name", "ecosystem", "package"),
    [
        ("yaml.cyaml", "python", "pyyaml"),
        ("PIL", "python", "pillow"),
        ("dotenv", "python", "python-dotenv"),
        ("google.cloud.storage.blob", "python", "google-cloud-storage"),
        ("@scope/pkg/sub", "node", "@scope/pkg"),
        ("lodash/fp", "node", "lodash"),
        ("github.com/a/b/v2/c", "go", "github.com/a/b"),
    ],
)
def test_a_module_s_package(name, ecosystem, package):
    assert package in Dependency(name, ecosystem).packages()[ecosystem]


PIECES = ["`", " ", "\n", "in", "from", "cd", "cp", "uv", "run", "add", "python", "not", "''"]
TEXTS = st.lists(st.sampled_from([*PIECES, *"./\\=:;,(@-a1"]), max_size=12)
TEXTS = TEXTS.map("".join) | TEXTS.map(" ".join) | st.text(max_size=30)


@given(advice=TEXTS, command=TEXTS, cwd=TEXTS)
def test_no_text_leads_out_of_the_checkout(advice, command, cwd):
    odd = Trace(0, command, f"{advice} && {command}", trace("npx tsc", BAD_CODE).problem, cwd)
    files = advised_files(remedy_of_text(advice), odd, ROOT) + failing_files([odd], ROOT)
    for path in [*(path for file in files for path in file.paths), *folders_of(odd, ROOT)]:
        assert not path.startswith("/")
        assert ".." not in path.split("/")
    assert all(one.packages() for one in dependencies_of(remedy_of_text(advice), [odd]))
