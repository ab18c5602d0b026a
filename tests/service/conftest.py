import pytest

from tests.service.postgres import running_postgres
from tests.service.server import running_service


@pytest.fixture(scope="session")
def client():
    with running_service() as client:
        yield client


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server
