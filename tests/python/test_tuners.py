"""Optuna's pruning callbacks and FLAML's learners, on the look-alikes."""

import numpy as np
import pytest
from samples import classes, regression

import shardboost.lightgbm as lgb
import shardboost.xgboost as xgb

pytest.importorskip("lightgbm")
pytest.importorskip("xgboost")
pd = pytest.importorskip("pandas")
optuna = pytest.importorskip("optuna")
integration = pytest.importorskip("optuna_integration")
flaml = pytest.importorskip("flaml")
learners = pytest.importorskip("flaml.automl.model")

ROUNDS = 8
TRAIN, VALID = regression(), regression(seed=1)


def lgb_train(trial):
    scores = {}
    callbacks = [integration.LightGBMPruningCallback(trial, "l2"), lgb.record_evaluation(scores)]
    lgb.train({}, lgb.Dataset(*TRAIN), ROUNDS, valid_sets=[lgb.Dataset(*VALID)], callbacks=callbacks)
    return scores["valid_0"]["l2"]


def lgb_cv(trial):
    callbacks = [integration.LightGBMPruningCallback(trial, "l2")]
    scores = lgb.cv({}, lgb.Dataset(*TRAIN), ROUNDS, nfold=2, stratified=False, callbacks=callbacks)
    return scores["valid l2-mean"]


def lgb_fit(trial):
    callbacks = [integration.LightGBMPruningCallback(trial, "l2")]
    fitted = lgb.LGBMRegressor(n_estimators=ROUNDS).fit(*TRAIN, eval_set=[VALID], callbacks=callbacks)
    return fitted.evals_result_["valid_0"]["l2"]


def xgb_train(trial):
    scores, callbacks = {}, [integration.XGBoostPruningCallback(trial, "valid-rmse")]
    evals = [(xgb.DMatrix(*VALID), "valid")]
    xgb.train({}, xgb.DMatrix(*TRAIN), ROUNDS, evals=evals, evals_result=scores, callbacks=callbacks)
    return scores["valid"]["rmse"]


def xgb_cv(trial):
    callbacks = [integration.XGBoostPruningCallback(trial, "test-rmse")]
    return list(xgb.cv({}, xgb.DMatrix(*TRAIN), ROUNDS, nfold=2, callbacks=callbacks)["test-rmse-mean"])


def xgb_fit(trial):
    callbacks = [integration.XGBoostPruningCallback(trial, "validation_0-rmse")]
    fitted = xgb.XGBRegressor(n_estimators=ROUNDS, callbacks=callbacks).fit(*TRAIN, eval_set=[VALID])
    return fitted.evals_result()["validation_0"]["rmse"]


@pytest.mark.parametrize("train", [lgb_train, lgb_cv, lgb_fit, xgb_train, xgb_cv, xgb_fit])
def test_optunas_callback_reports_each_rounds_score_and_prunes(train):
    whole = optuna.create_study(pruner=optuna.pruners.NopPruner())
    curve = train(whole.ask())
    assert list(whole.trials[0].intermediate_values.values()) == curve and len(curve) == ROUNDS

    pruned = optuna.create_study(pruner=optuna.pruners.ThresholdPruner(upper=0, n_warmup_steps=3))
    pruned.optimize(lambda trial: train(trial)[-1], n_trials=1)
    assert pruned.trials[0].state == optuna.trial.TrialState.PRUNED
    assert list(pruned.trials[0].intermediate_values.values()) == curve[:4]


class OnLightGBM(learners.LGBMEstimator):
    def __init__(self, task="binary", **config):
        super().__init__(task, **config)
        self.estimator_class = getattr(lgb, self.estimator_class.__name__)


class OnXGBoost(learners.XGBoostSklearnEstimator):
    def __init__(self, task="binary", **config):
        super().__init__(task, **config)
        self.estimator_class = getattr(xgb, self.estimator_class.__name__)


@pytest.mark.parametrize("learner", [OnLightGBM, OnXGBoost])
def test_flamls_deadline_ends_training_with_a_usable_model(learner):
    own = learner("regression", n_estimators=10_000)
    own.fit(*TRAIN, budget=1e-9)
    assert own.estimator.model_.rounds == 1
    assert np.corrcoef(own.predict(VALID[0]), VALID[1])[0, 1] > 0.5


@pytest.mark.parametrize(
    ("learner", "ours"), [(OnLightGBM, lgb.LGBMClassifier), (OnXGBoost, xgb.XGBClassifier)]
)
def test_flaml_tunes_under_a_time_budget(learner, ours):
    x, y = classes(3)
    frame = pd.DataFrame(x).add_prefix("f").assign(hint=np.array(["low", "middle", "high"])[y])
    automl = flaml.AutoML(estimator_list=["ours"], time_budget=60, max_iter=6, n_jobs=1, verbose=0)
    automl.add_learner("ours", learner)
    automl.fit(frame, y, task="classification", eval_method="holdout")
    assert isinstance(automl.model.estimator, ours) and np.mean(automl.predict(frame) == y) > 0.9
