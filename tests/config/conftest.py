import pytest

from tests.support.projects import Checkout


@pytest.fixture
def project(tmp_path, home):
    """A folder in which `init` has not run."""
    return Checkout(tmp_path / "shop", home)


@pytest.fixture
def own(project):
    project.init()
    return project
