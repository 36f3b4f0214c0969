import pytest

from oncebitten.core.programs import is_viewer, program
from oncebitten.core.shell import split


def stage(command):
    return split(command)[0].stages[0]


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("go test ./... -run TestCart", "go test"),
        ("gh pr view 12 --json title", "gh pr view"),
        ("git -C ../other checkout main", "git checkout"),
        ("psql -h localhost -f up.sql", "psql"),
        ("aws --profile staging s3 ls", "aws s3 ls"),
        ("npm run build:web", "npm run build:web"),
        ("sudo -u app timeout 60 env A=1 make install", "make install"),
        ("uv run --with rich pytest tests", "pytest"),
        ("python3 -m pip install rich", "pip install"),
        ("./scripts/deploy.sh staging", "deploy.sh"),
        ("C:\\\\tools\\\\Cargo.exe build", "cargo build"),
        ("grep needle haystack", "grep"),
        ("command -v yarn", "command -v"),
    ],
)
def test_names_the_program_and_its_subcommand(command, name):
    assert program(stage(command)) == name


@pytest.mark.parametrize("command", ["cat x.log", "git show HEAD", "kubectl logs api", "acme list"])
def test_a_viewer_shows_text_that_is_not_its_own(command):
    assert is_viewer(stage(command))


@pytest.mark.parametrize("command", ["make", "git push", "kubectl apply -f x", "./list.sh"])
def test_other_programs_are_no_viewers(command):
    assert not is_viewer(stage(command))
