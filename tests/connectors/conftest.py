import pytest

from tests.databases import BACKENDS


@pytest.fixture(params=BACKENDS)
def url(request, tmp_path):
    """Someone else's database, which is empty."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/their data.db"
    return request.getfixturevalue("postgres").create_database()
