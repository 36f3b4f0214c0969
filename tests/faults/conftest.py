import pytest

from tests.support.forking import forker


@pytest.fixture(scope="session")
def forked():
    with forker() as run:
        yield run
