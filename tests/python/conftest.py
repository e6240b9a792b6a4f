import os
import signal

import pytest
from needs import required, skip_for_want_of

import shardboost as sb

pytest.register_assert_rewrite("side_by_side")
# The tables are tiny, and the rivals' threads would spin.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
# Tests send nothing to the makers of the clients, and open no windows.
os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", ORT_DISABLE_TELEMETRY="1", MPLBACKEND="agg")
# A background job starts with Ctrl-C ignored, and the test of it would then train for ever.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_configure(config):
    required()  # refuses a misspelt word, which would require nothing
    config.addinivalue_line("markers", "gpu: needs a GPU, and skips without one")


@pytest.fixture(autouse=True)
def in_empty_folder(request, tmp_path, monkeypatch):
    if request.node.get_closest_marker("gpu") and not sb.has_gpu():
        skip_for_want_of("gpu", "no GPU")
    monkeypatch.chdir(tmp_path)
