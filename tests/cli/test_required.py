"""SHARDBOOST_TEST_REQUIRE turns a skip into a failure."""

import pytest
from needs import skip_for_want_of


@pytest.mark.parametrize(
    ("given", "outcome"),
    [
        ("", pytest.skip.Exception),
        ("gpu,data", pytest.skip.Exception),
        ("gpu,mpi", pytest.fail.Exception),
        ("all", pytest.fail.Exception),
        ("gpus", pytest.UsageError),
    ],
)
def test_a_skip_fails_on_a_host_that_should_have_what_is_wanted(monkeypatch, given, outcome):
    monkeypatch.setenv("SHARDBOOST_TEST_REQUIRE", given)
    with pytest.raises((pytest.skip.Exception, pytest.fail.Exception, pytest.UsageError)) as raised:
        skip_for_want_of("mpi", "no MPI")
    assert raised.type is outcome
