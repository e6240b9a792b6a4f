import numpy as np
import pytest
from samples import FAST, regression

import shardboost as sb

X, Y = regression()
WEIGHT = np.arange(len(Y)) % 3.0
COUNTED = WEIGHT > 0


def mae(predictions, part):
    return np.mean(np.abs(predictions - part.label))


@pytest.mark.parametrize("on_training_rows", [False, True])
def test_a_custom_metric_scores_as_if_rows_of_weight_zero_were_deleted(on_training_rows):
    data = sb.Dataset(X, Y, WEIGHT)
    model = sb.train(FAST, data, data if on_training_rows else sb.Dataset(X, Y, WEIGHT), metric=mae)
    assert model.history["valid"]["mae"][-1] == pytest.approx(np.abs(model.predict(X) - Y)[COUNTED].mean())


def test_a_custom_objective_may_meet_missing_labels_of_weight_zero():
    def trained(*columns):
        params = {"objective": lambda margins, part: ((margins - part.label) * part.weight, part.weight)}
        return sb.train(FAST | params, sb.Dataset(*columns)).to_json()

    assert trained(X, np.where(COUNTED, Y, np.nan), WEIGHT) == trained(
        X[COUNTED], Y[COUNTED], WEIGHT[COUNTED]
    )


def test_metrics_of_one_name_do_not_share_a_curve():
    metrics = [lambda *_: 1, lambda *_: 2, sb.Metric(lambda *_: 3, "rmse")]
    history = sb.train(FAST, sb.Dataset(X, Y), sb.Dataset(X, Y), metric=metrics, rounds=2).history
    assert history["valid"] == {"<lambda>": [1, 1], "<lambda>_2": [2, 2], "rmse": [3, 3]}
