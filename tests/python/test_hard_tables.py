"""At every front end's defaults, each objective comes near the true model on tables that strain its steps."""

from itertools import product

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn import metrics

import shardboost as sb
import shardboost.lightgbm as lgb
import shardboost.xgboost as xgb

ROWS = 10_000
QUERY_ROWS = 20
XGBOOST_NAMES = {
    "l2": "reg:squarederror",
    "l1": "reg:absoluteerror",
    "quantile": "reg:quantileerror",
    "poisson": "count:poisson",
    "gamma": "reg:gamma",
    "tweedie": "reg:tweedie",
    "binary": "binary:logistic",
    "multiclass": "multi:softprob",
    "lambdarank": "rank:ndcg",
}


def draw_margins(shape, random):
    """Two features, of which the second is noise, and the true margins."""
    signal = random.integers(0, 200, 2 * ROWS)
    if shape.startswith("rare"):
        signal = np.where(np.arange(2 * ROWS) % 400 == 0, 0, 1 + signal // 20)
        margins = np.where(signal == 0, random.uniform(4, 5), -random.uniform(4, 5))
        margins *= 1 if shape == "rare high group" else -1
    elif shape == "heavy tail":
        margins = random.uniform(1, 1.5) * np.log(200 / (signal + 1)) - 4
    else:
        margins = random.uniform(1.5, 2.5) * (signal // 40 - 2)
    return np.column_stack([signal, random.integers(0, 4, 2 * ROWS)]).astype(float), margins


def ndcg_loss(y, scores):
    return 1 - metrics.ndcg_score((2**y - 1).reshape(-1, QUERY_ROWS), scores.reshape(-1, QUERY_ROWS), k=5)


def draw_labels(objective, margins, random):
    """The labels, the true model's predictions, and the loss."""
    mean = np.exp(margins)
    if objective == "l2":
        return margins + random.standard_t(5, len(margins)) / 4, margins, metrics.mean_squared_error
    if objective in ("l1", "huber", "quantile"):
        return margins + random.standard_t(2, len(margins)) / 4, margins, metrics.mean_absolute_error
    if objective == "poisson":
        return random.poisson(mean), mean, metrics.mean_poisson_deviance
    if objective == "gamma":
        return random.gamma(2, mean / 2), mean, metrics.mean_gamma_deviance
    if objective == "tweedie":
        y = random.gamma(random.poisson(2 * np.sqrt(mean)), np.sqrt(mean) / 2)
        return y, mean, lambda y, p: metrics.mean_tweedie_deviance(y, p, power=1.5)
    if objective == "binary":
        return 1 * (random.random(len(margins)) < expit(margins - 1)), expit(margins - 1), metrics.log_loss
    if objective == "multiclass":
        logits = np.column_stack([0 * margins, 0 * margins, margins - 1, -margins - 1])
        return (logits + random.gumbel(size=logits.shape)).argmax(1), softmax(logits, 1), metrics.log_loss
    return random.binomial(3, expit(margins - 1)), margins, ndcg_loss


def train(front_end, objective, x, y):
    group = [QUERY_ROWS] * (ROWS // QUERY_ROWS) if objective == "lambdarank" else None
    params = {"objective": objective, "device": "cpu", "nthread": 1}
    params |= {"num_class": 4} if objective == "multiclass" else {}
    if front_end == "shardboost":
        return sb.train(params, sb.Dataset(x, y, group=group)).predict
    if front_end == "lightgbm":
        params |= {"alpha": 0.5} if objective == "quantile" else {}
        return lgb.train(params, lgb.Dataset(x, y, group=group)).predict
    booster = xgb.train(params | {"objective": XGBOOST_NAMES[objective]}, xgb.DMatrix(x, y, group=group), 100)
    return lambda new: booster.predict(xgb.DMatrix(new))


@pytest.mark.parametrize(
    ("objective", "front_end"),
    [*product([*XGBOOST_NAMES, "huber"], ["shardboost", "lightgbm"]), *product(XGBOOST_NAMES, ["xgboost"])],
)
def test_the_held_out_loss_is_near_the_true_models(objective, front_end):
    # On a few dozen positives, LightGBM's defaults overfit and XGBoost's are too cautious to split.
    slack = 2 if objective == "binary" and front_end != "shardboost" else 1.2
    for seed, shape in enumerate(["rare high group", "rare low group", "heavy tail", "wide range"]):
        random = np.random.default_rng(seed)
        x, margins = draw_margins(shape, random)
        y, truth, loss = draw_labels(objective, margins, random)
        predictions = train(front_end, objective, x[:ROWS], y[:ROWS])(x[ROWS:])
        assert loss(y[ROWS:], predictions) < slack * loss(y[ROWS:], truth[ROWS:]), shape
