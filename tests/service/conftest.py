import pytest

from tests.service.postgres import running_postgres
from tests.service.server import running_service


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    for item in items:
        if "postgres" in item.fixturenames:
            item.add_marker("tools")


@pytest.fixture(scope="session")
def client():
    with running_service() as client:
        yield client


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server
