"""A value that the sample for the cuts misses is learned, however the array is laid out."""

import numpy as np
import pytest

import shardboost as sb

ROWS = 400_000
EXACT = dict(rounds=1, learning_rate=1, min_child_samples=1, reg_lambda=0, max_leaves=64, device="cpu")
LAYOUTS = {
    "by row": np.ascontiguousarray,
    "by column": np.asfortranarray,
    "with gaps": lambda x: np.repeat(x, 2, 1)[:, ::2],
}
# The common values of each column, and the rare ones.
COLUMNS = [
    ([0, 1], [0.5, 50, 90, -1]),
    ([-2, -1, 0, 1, 2, 7, np.nan], [3, 4, 1 + 2**-20, 1e9, np.inf]),
    ([0.25, 0.75], [0.5, 0.625, 0]),
]


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("column", range(len(COLUMNS)))
def test_each_rare_value_gets_its_own_prediction(column, layout, dtype):
    x = np.stack([np.resize(np.array(common, dtype), ROWS) for common, _ in COLUMNS], 1)
    rare = COLUMNS[column][1]
    rows = np.random.default_rng(column).choice(ROWS, len(rare), replace=False)
    y = np.zeros(ROWS)
    x[rows], y[rows] = x[0], 10 * np.arange(1, len(rare) + 1)
    x[rows, column] = rare
    model = sb.train(EXACT, sb.Dataset(LAYOUTS[layout](x), y))
    assert model.predict(x[rows]) == pytest.approx(y[rows])
