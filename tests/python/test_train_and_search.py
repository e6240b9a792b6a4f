import io
import sys

import numpy as np
import pytest
from samples import FAST, classes, model_of, regression, rmse
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import GroupKFold, ShuffleSplit, TimeSeriesSplit

import shardboost as sb


def squared(margins, part):
    weight = np.ones(len(margins)) if part.weight is None else part.weight
    return (margins - part.label) * weight, weight


def negative_rmse(predictions, part):
    return -rmse(part.label, predictions)


HIGHER = sb.Metric(negative_rmse, higher_is_better=True)


@pytest.mark.parametrize(
    "folds",
    [
        TimeSeriesSplit(3, gap=20),
        ShuffleSplit(3, test_size=0.6, random_state=0),
        [(slice(0, 200), slice(250, None)), (np.arange(400) >= 100, range(50))],
    ],
    ids=["purged", "overlapping", "pairs"],
)
def test_each_fold_is_scored_on_its_own_rows(folds):
    x, y = regression()
    result = sb.cv(FAST, sb.Dataset(x, y), folds, keep_models=True, train_metrics=True)
    pairs = folds if isinstance(folds, list) else list(folds.split(x))
    assert len(result.models) == len(pairs)
    for fold, (model, (train, test)) in enumerate(zip(result.models, pairs, strict=True)):
        assert result.fold_scores[fold] == pytest.approx(rmse(y[test], model.predict(x[test])))
        assert result.history[-1][0].folds[fold] == pytest.approx(rmse(y[train], model.predict(x[train])))
    assert result.score == pytest.approx(np.mean(result.fold_scores))


def test_a_splitter_gets_its_groups_and_counted_folds_keep_queries_whole():
    x, y = classes(3)
    groups, seen = np.arange(400) // 10, []
    metric = sb.Metric(lambda _, part: seen.append(np.bincount(groups[part.index])) or 0, "sizes")
    sb.cv(FAST, sb.Dataset(x, y), GroupKFold(3), groups=groups, metric=metric)
    sb.cv(FAST, sb.Dataset(x, y, qid=groups), 3, metric=metric, objective="lambdarank")
    assert len(seen) == 48 and all(set(sizes) <= {0, 10} for sizes in seen)


@pytest.mark.parametrize(
    ("folds", "message"),
    [
        ([([0, 1], [1, 2])], "trains on row 1 and holds it out"),
        ([([0, 0], [1])], "lists a row twice"),
        ([([0], [400])], "does not suit the 400 rows"),
        ([(slice(None), [])], "no rows to hold out"),
        (iter(()), "only once"),
        (1, "at least 2"),
        ("five", "a count, a splitter"),
    ],
)
def test_bad_folds_are_refused(folds, message):
    with pytest.raises(sb.InputError, match=message):
        sb.cv(FAST, sb.Dataset(*regression()), folds)


@pytest.mark.parametrize("device", ["cpu", "cpu:3"])
def test_a_custom_objective_and_metric_match_the_built_in_ones(device):
    x, y = regression()
    data = sb.Dataset(x, y, np.arange(400) % 3, offset=np.full(400, 0.0))
    params = FAST | {"rounds": 200, "learning_rate": 0.5, "early_stopping": 3, "device": device}
    metric = sb.Metric(
        lambda values, part: -np.sqrt(np.average((values - part.label) ** 2, weights=part.weight)),
        "own",
        higher_is_better=True,
    )
    built_in, own = sb.cv(params, data, 3), sb.cv(params, data, 3, objective=squared, metric=metric)
    assert own.metric == "own" and own.best_round == own.rounds - 3 < 100
    assert own.score == pytest.approx(-own.scores["rmse"]) == pytest.approx(-built_in.score, rel=0.05)
    assert (
        own.fold_scores == sb.cv(params, data, 3, objective=squared, metric=metric, device="cpu").fold_scores
    )


def test_a_custom_objective_has_a_column_per_class():
    def softmax(margins, part):
        p = np.exp(margins) / np.exp(margins).sum(1, keepdims=True)
        return p - np.eye(3)[part.label.astype(int)], 1.5 * p * (1 - p)

    data = sb.Dataset(*classes(3))
    own = sb.cv(FAST, data, 2, objective=softmax, num_class=3)
    assert own.score == pytest.approx(sb.cv(FAST, data, 2, objective="multiclass").score, rel=0.02)


@pytest.mark.parametrize("gradients", [np.zeros(3), np.full(400, np.nan)])
def test_bad_derivatives_are_refused(gradients):
    with pytest.raises(sb.InputError, match="the objective"):
        model_of(*regression(), objective=lambda margins, _: (gradients, np.ones(400)))


def test_every_validation_set_is_scored_as_its_predictions_are():
    sets = {name: classes(2, seed=seed) for seed, name in enumerate(["train", "first", "second"])}
    datasets = {name: sb.Dataset(*rows) for name, rows in sets.items()}
    model = sb.train(FAST, datasets["train"], datasets, objective="binary", metric={"auc", "logloss"})
    for name, (x, y) in sets.items():
        assert list(model.history[name]) == ["logloss", "auc"]
        assert model.history[name]["logloss"][2] == pytest.approx(log_loss(y, model.predict(x, rounds=3)))
        assert model.history[name]["auc"][-1] == pytest.approx(roc_auc_score(y, model.predict(x)))


def test_a_callback_sees_every_round_and_can_end_training():
    data, seen = sb.Dataset(*regression()), []
    assert sb.train(FAST, data, callbacks=[seen.append]).rounds == 8
    assert [each.round for each in seen] == [*range(1, 9)]
    assert sb.train(FAST, data, callbacks=[lambda report: report.round == 3]).rounds == 3


def test_training_goes_on_from_a_saved_model():
    x, y = regression()
    model_of(x, y, rounds=3).save("first.json")
    continued = sb.train(FAST, sb.Dataset(x, y), init_model="first.json", rounds=5)
    assert (continued.predict(x) == model_of(x, y).predict(x)).all()


def test_offsets_and_shap_values_add_up_to_the_margins():
    x, y = classes(3)
    offset = np.random.default_rng(0).normal(size=(400, 3))
    model = sb.train(FAST, sb.Dataset(x, y, offset=offset), objective="multiclass")
    margins = model.predict(x, "margin")
    assert model.predict(x, "margin", offset=offset) == pytest.approx(margins + offset)
    assert model.predict(x, "shap").sum(2) == pytest.approx(margins)
    assert model.predict(x[:0]).shape == (0, 3)


def test_a_dataset_stays_binned_and_parameters_may_ask_for_other_bins():
    x, y = regression()
    data = sb.Dataset(x, y, max_bin=15)
    for leaves in (4, 8, 300):
        sb.train(FAST, data, max_leaves=leaves)
    assert sb.PoolStatus(*sb._opening._kept[0].pool.status()).plans == 1
    assert sb.train(FAST, data).params["max_bin"] == 15
    assert sb.train(FAST, data, max_bin=300).to_json() == model_of(x, y, max_bin=300).to_json()


def test_a_sweep_follows_a_custom_metric_as_it_does_a_built_in_one():
    data = sb.Dataset(*regression())
    space = {"max_leaves": sb.Range(2, 20), "eta": {"low": 0.01, "high": 1, "log": True}}
    options = {
        "sampler": "tpe",
        "trials": 16,
        "pruner": "asha",
        "first_rung": 2,
        "lookahead": 2,
        "rounds": 6,
    }
    built_in, own = (
        sb.sweep(space, data, folds=2, **options),
        sb.sweep(space, data, folds=2, metric=HIGHER, **options),
    )
    assert [each.state for each in own.trials] == [each.state for each in built_in.trials]
    assert "pruned" in [each.state for each in own.trials]
    assert own.best.number == built_in.best.number and own.best_score == pytest.approx(-built_in.best_score)
    assert built_in.model.to_json() == sb.train(built_in.best_params, data).to_json()


def test_none_in_a_space_is_the_default():
    found = sb.sweep({"max_depth": [1, None]}, sb.Dataset(*regression()), FAST, 2, refit=False)
    assert found.best.params == {"max_depth": 0}


def test_a_callback_ends_a_sweep_with_what_it_has():
    found = sb.sweep(
        {"seed": range(10_000)},
        sb.Dataset(*regression()),
        FAST,
        2,
        callbacks=[lambda trial: trial.number >= 2],
        objective=squared,
    )
    assert 3 <= len(found.trials) < 10_000


def test_select_finds_the_signal_by_a_custom_objective_and_metric():
    found = sb.select(
        FAST, sb.Dataset(*regression(1000, 8)), 2, rounds=25, eta=0.3, objective=squared, metric=HIGHER
    )
    assert found.features == ["f0", "f1", "f2"] and found.score == max(size["score"] for size in found.sizes)
    assert (found.model.feature_importance("split")[~found.support] == 0).all()


def test_results_become_data_frames():
    pytest.importorskip("pandas")
    data = sb.Dataset(*regression())
    assert sb.cv(FAST, data, 2).to_frame().columns.tolist() == ["round", "valid rmse", "valid rmse std"]
    assert sb.sweep({"eta": [0.1, 0.2]}, data, FAST, 2).to_frame()["eta"].tolist() == [0.1, 0.2]
    assert sb.select(FAST, data, 2, step=2).to_frame()["features"].tolist() == [5, 3, 1]
    with sb.Pool(data, 2, params=FAST) as pool:
        assert pool.evaluate([{"eta": 0.1}, {"eta": 0.2}]).to_frame()["eta"].tolist() == [0.1, 0.2]


@pytest.mark.parametrize(
    ("module", "is_terminal", "shows"),
    [("io", True, True), ("ipykernel.iostream", False, True), ("io", False, False)],
)
def test_progress_shows_in_terminals_and_notebooks(monkeypatch, module, is_terminal, shows):
    stream = type("Stream", (io.StringIO,), {"__module__": module, "isatty": lambda _: is_terminal})()
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(sb._progress, "SILENT_SECONDS", 0)
    sb.train(
        FAST,
        sb.Dataset(*regression()),
        rounds=10**6 if shows else 300,
        callbacks=[lambda _: bool(stream.getvalue())],
    )
    assert ("training [" in stream.getvalue()) == shows
