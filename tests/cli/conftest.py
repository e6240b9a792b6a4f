import pytest
from harness import make_table
from needs import required


def pytest_configure(config):
    required()  # refuses a misspelt word, which would require nothing
    config.addinivalue_line("markers", "gpu: needs a GPU, and skips without one")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def data():
    """The flags for a small regression table."""
    make_table("t.csv")
    return "--data t.csv --label y --ignore w --device cpu"
