"""Tables on which a look-alike grows the rival's trees, and the comparison of a job on the two."""

import importlib

import numpy as np
import pytest
from samples import classes, regression

QUIET = {"verbose": -1, "n_jobs": 1}


def coarse(x, y):
    """So few values that all trainers cut alike."""
    return np.round(x * 4), y


X, Y = coarse(*regression(1000))
HELD_X, HELD_Y = coarse(*regression(500, seed=1))
BINARY, HELD_BINARY = (Y > 0) * 1, (HELD_Y > 0) * 1
THREE = classes(3, 1000)[1]


def squared(predictions, data):
    return predictions - data.get_label(), np.ones(len(predictions))


def assert_alike(ours, theirs):
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs)
        assert_alike(list(ours.values()), list(theirs.values()))
    elif isinstance(theirs, list | tuple):
        for own, other in zip(ours, theirs, strict=True):
            assert_alike(own, other)
    elif isinstance(theirs, np.ndarray):
        assert ours.shape == theirs.shape and np.abs(ours - theirs).mean() <= 0.02 * np.abs(theirs).mean()
    else:
        assert ours == (
            theirs if isinstance(theirs, str | set) else pytest.approx(theirs, rel=0.02, abs=0.003)
        )


def mixed():
    """A frame with text, numbered and missing levels, and a label that depends on them."""
    pandas = pytest.importorskip("pandas")
    towns = pandas.Categorical.from_codes(X[:, 3].astype(int) % 6 - 1, ["Ayr", "Bath", "Cork", "Diss", "Ely"])
    months = pandas.Categorical(X[:, 4].astype(int) % 12 + 1)
    table = pandas.DataFrame(
        {"size": np.where(X[:, 1] == 1, np.nan, X[:, 0]), "town": towns, "month": months}
    )
    return table, X[:, 0] / 4 + 2 * (towns.codes % 2) + np.asarray(months) % 3


def assert_job_is_alike(job):
    """Its name starts with the library that it takes."""
    name = job.__name__.partition("_")[0]
    assert_alike(job(importlib.import_module(f"shardboost.{name}")), job(pytest.importorskip(name)))
