import pytest

from tests.support import shop


@pytest.fixture
def project(tmp_path, oncebitten, monkeypatch):
    folder = shop.make(tmp_path / "shop")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def taught(oncebitten, project):
    shop.teach(oncebitten, project)
    return project
