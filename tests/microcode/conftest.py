import pytest

from .made_up import repository


@pytest.fixture(scope="session")
def intel(tmp_path_factory):
    return repository(tmp_path_factory.mktemp("intel"))


@pytest.fixture
def db(tmp_path):
    return tmp_path / "results.db"
