import pickle
import warnings

import numpy as np
import pytest
from samples import FAST, classes, regression

import shardboost as sb
import shardboost.lightgbm as lgb

X, Y = regression()
BINARY = classes(2)[1]


def table(library, values):
    module = pytest.importorskip(library)
    if library == "pandas":
        return module.DataFrame({"c": module.array(values)})
    return (module.table if library == "pyarrow" else module.DataFrame)({"c": values})


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
@pytest.mark.parametrize("levels", [(False, True), (2**60, 2**60 + 1)])
def test_a_null_does_not_change_a_columns_other_levels(library, levels):
    values = [levels[each] for each in BINARY[1:]]
    for first, more in ((None, []), (levels[BINARY[0]], [None])):
        model = sb.train(FAST, sb.Dataset(table(library, [first, *values]), BINARY, categorical=["c"]))
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            warnings.filterwarnings("ignore", 'column "c" is missing in 1 of 3 rows')
            low, high, *_ = model.predict(table(library, [*levels, *more]))
        assert low < 0.3 and high > 0.7


def test_the_missing_value_is_no_level():
    model = sb.train(FAST, sb.Dataset(np.c_[[-9, 1, 2, 3] * 100], Y, categorical=[0], missing=-9))
    assert sorted(model._core.schema.types[0].levels) == ["1", "2", "3"]


@pytest.mark.parametrize("kind", [list, np.array])
def test_categorical_features_may_be_a_mask(kind):
    def text(listed):
        return sb.Regressor(**FAST, categorical_features=listed).fit(np.round(X), Y).model_.to_json()

    assert text(kind([False, False, True, False, False])) == text([2])
    with pytest.raises(sb.InputError, match="mask"):
        text(kind([True]))


def test_texts_that_spell_one_number_do_not_merge_in_silence():
    texts = np.array(["1.1", "1.10", "2", "3"] * 100)
    with pytest.raises(sb.InputError, match="'1.1' and '1.10'"):
        sb.Classifier(**FAST).fit(X, texts)
    with pytest.warns(UserWarning, match="'1.1' and '1.10'"):
        sb.train(FAST, sb.Dataset(texts[:, None], Y))


@pytest.mark.parametrize(
    ("params", "advice"),
    [
        ({"objective": "binary"}, 'objective="multiclass"'),
        ({"objective": "lambdarank"}, "group to each Dataset"),
        ({"memory": 1000}, "raise memory"),
        ({"categorical_feature": [0]}, "categorical to the Dataset"),
    ],
)
@pytest.mark.parametrize(
    "call", [sb.train, sb.cv, sb.select, lambda params, data: sb.sweep({"eta": [0.1]}, data, params)]
)
def test_advice_names_keywords_and_no_flags(call, params, advice):
    with pytest.raises(sb.InputError, match=advice) as raised:
        call(params, sb.Dataset(*classes(3)))
    assert "--" not in str(raised.value)


def test_a_dataset_is_not_taken_for_rows():
    with pytest.raises(sb.InputError, match="not a Dataset"):
        sb.train(FAST, sb.Dataset(X, Y)).predict(sb.Dataset(X, Y))


def test_a_message_survives_a_path_that_is_not_unicode():
    with pytest.raises(sb.InputError, match="absent"):
        sb.load("absent\udcff.json")


def test_a_warning_points_at_the_users_own_line():
    texts, unseen = (table("pandas", each * 100) for each in (["a", "b", "1", "01"], ["a", "b", "y", "z"]))
    with pytest.warns(UserWarning) as caught:
        estimator = sb.Regressor(**FAST).fit(texts, Y)
        estimator.model_.predict(unseen)
        estimator.score(unseen, Y)
        lgb.train({"scale_pos_weight": 2}, lgb.Dataset(X, Y), 1)
    assert [each.filename for each in caught] == [__file__] * 4


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sb.Dataset(pytest.importorskip("polars").LazyFrame({"c": Y})), "LazyFrame is no table"),
        (lambda: sb.Regressor().fit(pytest.importorskip("polars").LazyFrame({"c": Y}), Y), "LazyFrame"),
        (lambda: sb.Dataset([X[:9], X[9:]], Y), "join them"),
        (lambda: sb.Regressor().fit(X, Y, eval_set=[X, Y]), "list of pairs"),
        (lambda: sb.cv(FAST, sb.Dataset(X, Y), BINARY), "PredefinedSplit"),
        (lambda: sb.cv(FAST, sb.Dataset(X, Y), (slice(9), slice(9, 20))), "no pair"),
        (lambda: lgb.train({"objective": "binary"}, lgb.Dataset(X, BINARY + 1)), "numbers 0 to 1"),
    ],
)
def test_a_common_slip_is_named(call, message):
    with pytest.raises(sb.InputError, match=message):
        call()


def test_a_pool_says_why_it_cannot_be_pickled():
    with pytest.raises(TypeError, match="share it among threads"):
        pickle.dumps(sb.Pool(sb.Dataset(X, Y)))
