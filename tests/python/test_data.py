import numpy as np
import pytest
from samples import FAST, classes, model_of, regression
from scipy import sparse

import shardboost as sb

LAYOUTS = {
    "fortran": np.asfortranarray,
    "reversed": lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
    "strided": lambda x: np.repeat(x, 2, 1)[:, ::2],
    "big-endian": lambda x: x.astype(">f8"),
    "unaligned": lambda x: np.frombuffer(b"\0" + x.tobytes(), offset=1).reshape(x.shape),
    "lists": lambda x: x.tolist(),
    "csr": sparse.csr_matrix,
    "csc": sparse.csc_array,
    "coo": sparse.coo_matrix,
} | {kind: lambda x, kind=kind: x.astype(kind) for kind in ("f2", "f4", "i1", "i4", "i8", "O")}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_of_the_same_numbers_gives_the_same_bits(layout):
    x, y = regression()
    x = np.round(2 * x) + 0.0
    expected = model_of(x, y)
    model = model_of(LAYOUTS[layout](x), y)
    assert model.to_json() == expected.to_json()
    for output in ("value", "leaf", "shap"):
        assert (model.predict(LAYOUTS[layout](x), output) == expected.predict(x, output)).all()


def test_every_way_to_say_missing_means_the_same():
    x, y = regression()
    gaps = np.random.default_rng(0).random(x.shape) < 0.2
    expected = model_of(np.where(gaps, np.nan, x), y).to_json()
    assert sb.train(FAST, sb.Dataset(np.ma.array(x, mask=gaps), y)).to_json() == expected
    marked = sb.train(FAST, sb.Dataset(np.where(gaps, -999, x), y, missing=-999)).to_json()
    assert (
        marked.replace(',\n    "missing": ["-999"]', "").replace('format_version": 2', 'format_version": 1')
        == expected
    )

    holes = sparse.csr_matrix(np.where(gaps, 0, x))
    model = sb.train(FAST, sb.Dataset(holes, y, absent_is_missing=True))
    assert model.to_json().replace(',\n    "absent_is_missing": true', "") == expected
    assert np.array_equal(model.predict(holes), model.predict(np.where(gaps, np.nan, x)))


def mixed_columns():
    random = np.random.default_rng(0)
    colour = random.choice(["red", "grün", "blue", "1.0", None], 300)
    count = np.where(random.random(300) < 0.1, None, random.integers(9, size=300))
    when = np.datetime64("2024-01-01", "s") + random.integers(100, size=300)
    flag = random.random(300) < 0.5
    y = (
        2.0 * (colour == "blue")
        + np.array([each or 0 for each in count]) / 4
        + flag
        + (when.astype(int) % 100 > 50)
    )
    return {
        "colour": colour.tolist(),
        "count": count.tolist(),
        "when": when.astype("M8[us]"),
        "flag": flag,
    }, y


def frame_of(kind, columns):
    if kind.startswith("pandas"):
        frame = pytest.importorskip("pandas").DataFrame(columns)
        if kind == "pandas nullable":
            return frame.astype({"colour": "string", "count": "Int64", "flag": "boolean"})
        if kind == "pandas category":
            when = frame["when"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
            return frame.assign(
                colour=frame["colour"].astype("category").cat.add_categories("unused"), when=when
            )
        return (
            frame.astype(object) if kind == "pandas object" else frame.convert_dtypes(dtype_backend="pyarrow")
        )
    if kind.startswith("polars"):
        polars = pytest.importorskip("polars")
        return polars.DataFrame(columns).cast({"colour": polars.Categorical} if "category" in kind else {})
    arrow = pytest.importorskip("pyarrow")
    return arrow.concat_tables([arrow.table(columns)[:100], arrow.table(columns)[100:]])


@pytest.mark.parametrize(
    "kind",
    ["pandas nullable", "pandas category", "pandas object", "pandas arrow", "polars", "polars category"],
)
def test_every_frame_of_the_same_columns_gives_the_same_bits(kind):
    columns, y = mixed_columns()
    expected = model_of(frame_of("arrow", columns), y, rounds=30)
    model = model_of(frame_of(kind, columns), y, rounds=30)
    unused = ',"unused"'  # which an export needs to know of
    assert (
        model.to_json().replace(unused, "") == expected.to_json()
        and (model.feature_importance("split") > 0).all()
    )
    assert (model.predict(frame_of(kind, columns)) == expected.predict(frame_of("arrow", columns))).all()


def test_levels_match_by_value_and_an_unseen_one_goes_the_way_of_missing():
    pandas = pytest.importorskip("pandas")
    levels = np.array(["a", "b", "c"])[np.arange(90) % 3]
    model = model_of(pandas.DataFrame({"x": levels}), np.arange(90) % 3.0)
    known = model.predict(pandas.DataFrame({"x": ["a", "c", None]}))
    with pytest.warns(UserWarning, match='"x": 2 rows have levels'):
        found = model.predict(
            pandas.DataFrame({"x": pandas.Categorical(["c", "a", "z", "z"], ["z", "c", "a"])})
        )
    assert found.tolist() == known[[1, 0, 2, 2]].tolist()


def test_listed_codes_are_categories_in_an_array_too():
    codes = np.arange(600.0)[:, None] % 30 * 7
    y = codes[:, 0] % 2
    model = sb.train(
        {"rounds": 1, "max_leaves": 2, "learning_rate": 1}, sb.Dataset(codes, y, categorical=[0])
    )
    assert ((model.predict(codes) > 0.5) == y).all()


def test_named_columns_match_by_name():
    pandas = pytest.importorskip("pandas")
    x, y = regression()
    frame = pandas.DataFrame(x, columns=["a,b", "[c]", "é", "d e", "<f>"])
    model = sb.Regressor(**FAST).fit(frame, y)
    assert (model.predict(frame.iloc[:, ::-1].assign(extra="text")) == model.predict(x)).all()
    with pytest.raises(sb.InputError, match='no column is named "é"'):
        model.predict(frame.drop(columns="é"))
    with pytest.raises(sb.InputError, match='2 columns are named "é"'):
        model_of(frame.rename(columns={"d e": "é"}), y)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x, y: (x, y[1:]), "one value for each of the 400 rows"),
        (lambda x, y: (x[:, 0], y), "two dimensions"),
        (lambda x, y: (x[:0], y[:0]), "no rows"),
        (lambda x, y: (x * 1j, y), "real numbers"),
        (lambda x, y: (x, np.where(np.arange(400) == 7, np.nan, y)), "row 7"),
        (lambda x, y: (x, np.full(400, "a")), "must be numbers"),
        (lambda x, y: (x, y, -np.ones(400)), "weight"),
        (lambda x, y: (x, None), "no labels"),
        (lambda x, y: ({"a": y}, y), "a dict is no table"),
        (lambda x, y: ("train.csv", y), "a path is no table"),
    ],
)
def test_bad_data_is_refused_with_the_reason(change, message):
    with pytest.raises(sb.InputError, match=message):
        sb.train(FAST, sb.Dataset(*change(*regression())))


def test_a_validation_label_must_be_a_class_of_the_training_rows():
    x, y = classes(2)
    with pytest.raises(sb.InputError, match="row 0: the label 5 is no class"):
        sb.train({"objective": "binary"}, sb.Dataset(x, y), sb.Dataset(x, np.full(400, 5)))


@pytest.mark.parametrize(
    "column",
    [
        lambda pandas, k: pandas.PeriodIndex(k.astype("M8[M]"), freq="M"),
        lambda pandas, k: pandas.Series(k.astype("m8[D]").tolist(), dtype=object),
    ],
)
def test_periods_and_durations_are_in_order_and_no_levels(column):
    pandas = pytest.importorskip("pandas")
    model = model_of(pandas.DataFrame({"x": column(pandas, np.arange(0, 200, 2))}), np.arange(100.0))
    early, late = model.predict(pandas.DataFrame({"x": column(pandas, np.array([1, 197]))}))
    assert early < 40 and late > 60


@pytest.mark.parametrize("levels", [(b"\xfe", b"\xff"), ("\udc80", "\udc81"), (1, "a")])
def test_any_objects_are_levels_in_a_table_of_any_length(levels):
    x = np.array([levels * 50], object).T
    model = model_of(x, np.arange(100.0) % 2)
    low, high = model.predict(x[:2])
    assert low < 0.3 and high > 0.7 and model.predict(x[:0]).shape == (0,)


@pytest.mark.parametrize(
    ("library", "kind"), [("pandas", "DataFrame"), ("polars", "DataFrame"), ("pyarrow", "table")]
)
def test_a_column_of_lists_is_refused_by_name(library, kind):
    frame = getattr(pytest.importorskip(library), kind)({"tags": [["a", "b"]] * 9})
    with pytest.raises(sb.InputError, match='column "tags" holds'):
        model_of(frame, np.arange(9))
