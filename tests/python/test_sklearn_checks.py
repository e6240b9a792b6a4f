import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import shardboost as sb
import shardboost.lightgbm as lgb
import shardboost.xgboost as xgb

SMALL = {"n_estimators": 10, "learning_rate": 0.3, "min_child_samples": 2}
ESTIMATORS = [
    sb.Regressor(**SMALL),
    sb.Classifier(**SMALL),
    lgb.LGBMRegressor(**SMALL),
    lgb.LGBMClassifier(**SMALL),
    xgb.XGBRegressor(n_estimators=10),
    xgb.XGBClassifier(n_estimators=10),
]
# A row of weight 2 is not two rows to min_child_samples, to the cuts or to the rounding of gradients.
EXPECTED_FAILURES = {
    f"check_sample_weight_equivalence_on_{kind}_data": "weights are not repeated rows"
    for kind in ("dense", "sparse")
}


def expected_failures(estimator):
    return {} if isinstance(estimator, xgb.XGBModel) else EXPECTED_FAILURES


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_estimators_follow_the_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", EXPECTED_FAILURES)
@pytest.mark.parametrize("kind", ["Regressor", "Classifier"])
def test_each_expected_failure_is_lightgbms_too(name, kind):
    from sklearn.utils import estimator_checks

    rival = getattr(pytest.importorskip("lightgbm"), f"LGBM{kind}")(**SMALL, verbose=-1, n_jobs=1)
    with pytest.raises(AssertionError, match="not equivalent"):
        getattr(estimator_checks, name)(kind, rival)
