import pytest

from tests.service import server
from tests.service.postgres import running_postgres

server.forking = True


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    for item in items:
        if "postgres" in item.fixturenames:
            item.add_marker("tools")


@pytest.fixture(scope="session")
def client():
    """Not forked, so that most tests talk to a service that started as a user's does."""
    with server.running_service(options={"fresh": True}) as client:
        yield client


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as running:
        yield running
