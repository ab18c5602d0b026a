import pytest

from tests.service.server import running_service


@pytest.fixture(scope="session")
def client():
    with running_service() as client:
        yield client
