"""MLflow stores our models and loads them again. The manual's example logs one to a tracking database."""

import numpy as np
import pytest
from samples import FAST, classes

import shardboost as sb
import shardboost.lightgbm as lgb
import shardboost.xgboost as xgb

pd = pytest.importorskip("pandas")
mlflow = pytest.importorskip("mlflow")
skops = pytest.importorskip("skops.io")


def table():
    x, y = classes(3)
    return pd.DataFrame(x).add_prefix("f").assign(city=pd.Categorical(np.array(["a", "b"])[y % 2])), y


@pytest.mark.filterwarnings("ignore:the best round is the last")
@pytest.mark.parametrize("form", ["skops", "cloudpickle"])
@pytest.mark.parametrize(
    "estimator",
    [
        sb.Classifier(**FAST),
        sb.TunedClassifier(trials=2, folds=2, rounds=5),
        lgb.LGBMClassifier(n_estimators=5),
        xgb.XGBClassifier(n_estimators=5, enable_categorical=True),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_an_estimator_comes_back_whole(estimator, form):
    frame, y = table()
    ours = skops.get_untrusted_types(data=skops.dumps(estimator.fit(frame, y)))
    assert all(name.startswith("shardboost.") for name in ours)
    mlflow.sklearn.save_model(
        estimator, "stored", serialization_format=form, skops_trusted_types=ours, pip_requirements=[]
    )
    assert sb.load(mlflow.sklearn.load_model("stored")).to_json() == sb.load(estimator).to_json()
    np.testing.assert_array_equal(mlflow.pyfunc.load_model("stored").predict(frame), estimator.predict(frame))


def test_the_flavor_for_lightgbm_takes_the_export():
    pytest.importorskip("lightgbm")
    frame, y = table()
    model = sb.train(FAST | {"objective": "multiclass"}, sb.Dataset(frame, y))
    mlflow.lightgbm.save_model(model.to_lightgbm(), "stored", pip_requirements=[])
    theirs = mlflow.pyfunc.load_model("stored").predict(frame)
    np.testing.assert_allclose(theirs, model.predict(frame), atol=1e-11)
