import warnings

import numpy as np
import pytest
from samples import FAST, classes, regression

import shardboost as sb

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
