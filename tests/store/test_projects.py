import pytest

from oncebitten.core.errors import InputError
from oncebitten.core.project import Project
from oncebitten.store import projects

FOLDER = Project("folder:/a/api", "api", "/a/api")
OTHER_FOLDER = Project("folder:/b/api", "api", "/b/api")
NAME = Project("name:api", "api")


@pytest.fixture
def connection(database):
    with database.write() as opened:
        yield opened


def test_name_of_two_folders_is_refused_with_the_choices(connection):
    first, second = projects.ensure(connection, FOLDER), projects.ensure(connection, OTHER_FOLDER)
    assert first != second
    with pytest.raises(InputError, match=r"/a/api\n  /b/api"):
        projects.find(connection, NAME)
    assert projects.find(connection, Project("name:/b/api", "/b/api")) == second


def test_folder_that_gains_a_remote_stays_one_project(connection):
    first = projects.ensure(connection, FOLDER)
    assert (
        projects.ensure(connection, Project("remote:example.com/a/api", "api", "/a/api")) == first
    )
    assert (
        projects.ensure(connection, Project("remote:example.com/a/api", "api", "/clone")) == first
    )


def test_two_remotes_checked_out_at_one_path_are_two_projects(connection):
    one, other = (Project(f"remote:example.com/a/{name}", name, "/ci") for name in ("api", "web"))
    assert projects.ensure(connection, one) != projects.ensure(connection, other)


def test_project_known_by_name_is_claimed_by_one_folder_only(connection):
    named = projects.ensure(connection, NAME)
    assert projects.ensure(connection, FOLDER) == named
    assert projects.ensure(connection, OTHER_FOLDER) != named
