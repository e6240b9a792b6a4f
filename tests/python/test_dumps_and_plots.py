"""A look-alike shows its trees as the rival shows them once it has loaded the same model."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from side_by_side import HELD_X, HELD_Y, THREE, X, Y, mixed

import shardboost.lightgbm as lgb
import shardboost.xgboost as xgb

lightgbm, xgboost, pandas = map(pytest.importorskip, ("lightgbm", "xgboost", "pandas"))
TABLE, AMOUNTS = mixed()
SMALL = {"num_leaves": 8, "min_data_per_group": 5}


def assert_same(ours, theirs):
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs)
        assert_same(list(ours.values()), list(theirs.values()))
    elif isinstance(theirs, list):
        for own, other in zip(ours, theirs, strict=True):
            assert_same(own, other)
    else:
        assert ours == (pytest.approx(theirs, rel=1e-5, abs=1e-7) if isinstance(ours, float) else theirs)


def lightgbm_pair(params, y):
    ours = lgb.train(SMALL | params, lgb.Dataset(TABLE, y), 3)
    return ours, lightgbm.Booster(model_str=ours.model_to_string())


def xgboost_pair(params, x, y):
    ours = xgb.train({"max_depth": 3} | params, xgb.DMatrix(x, y), 3)
    return ours, xgboost.Booster(model_file=ours.save_raw())


@pytest.mark.parametrize(
    ("params", "y"),
    [({}, AMOUNTS), ({"objective": "multiclass", "num_class": 3}, THREE), ({"min_data": 900}, Y)],
)
def test_lightgbms_dump_and_frame_are_its_own(params, y):
    ours, theirs = lightgbm_pair(params, y)
    own, other = ours.dump_model(), theirs.dump_model()
    assert list(own) == list(other)
    for name in own.keys() - {"feature_infos"}:
        assert_same(own[name], other[name])
    pandas.testing.assert_frame_equal(
        ours.trees_to_dataframe(), theirs.trees_to_dataframe(), check_dtype=False, rtol=1e-5
    )
    assert ours.pandas_categorical == theirs.pandas_categorical
    assert (ours.lower_bound(), ours.upper_bound()) == pytest.approx(
        (theirs.lower_bound(), theirs.upper_bound())
    )
    assert ours.get_leaf_output(0, 0) == pytest.approx(theirs.get_leaf_output(0, 0))


def test_a_dump_takes_a_hook_and_a_range_of_rounds():
    ours, _ = lightgbm_pair({}, AMOUNTS)
    dumped = ours.dump_model(1, 1, object_hook=lambda node: node.get("leaf_value", node))
    assert len(dumped["tree_info"]) == 1 and "leaf_value" not in json.dumps(dumped)


def test_histograms_of_thresholds_are_the_rivals():
    ours, theirs = lightgbm_pair({}, AMOUNTS)
    for options in ({}, {"bins": 3}, {"bins": 99, "xgboost_style": True}):
        found = (each.get_split_value_histogram("size", **options) for each in (ours, theirs))
        np.testing.assert_allclose(*(np.hstack(each) if isinstance(each, tuple) else each for each in found))
    with pytest.raises(lgb.LightGBMError, match="categorical"):
        ours.get_split_value_histogram("town")
    for name in ("f0", "absent"):
        found = (each.get_split_value_histogram(name, as_pandas=False) for each in xgboost_pair({}, X, Y))
        np.testing.assert_allclose(*found, rtol=1e-5)


def test_xgboosts_dumps_and_frame_are_its_own():
    ours, theirs = xgboost_pair(
        {"objective": "count:poisson"}, np.where(X == 1, np.nan, X), np.c_[THREE, 2 - THREE]
    )
    Path("names").write_text("".join(f"{place}\tcolumn{place}\tq\n" for place in range(5)))
    number = re.compile(r"-?\d[\d.e+-]*")
    for options in ({}, {"with_stats": True, "fmap": "names"}):
        assert_same(
            *(
                [json.loads(tree) for tree in each.get_dump(dump_format="json", **options)]
                for each in (ours, theirs)
            )
        )
        ours.dump_model("ours.txt", **options), theirs.dump_model("theirs.txt", **options)
        own, other = Path("ours.txt").read_text(), Path("theirs.txt").read_text()
        assert number.sub("", own) == number.sub("", other)
        assert_same(*([float(each) for each in number.findall(text)] for text in (own, other)))
    pandas.testing.assert_frame_equal(
        ours.trees_to_dataframe(), theirs.trees_to_dataframe(), check_dtype=False, rtol=1e-5
    )
    assert ours.get_score("names") == theirs.get_score("names")


def test_a_row_that_follows_xgboosts_dump_ends_in_its_leaf():
    x = np.c_[TABLE["size"], TABLE["town"].cat.codes.replace(-1, np.nan), TABLE["month"]]
    data = xgb.DMatrix(x, AMOUNTS, feature_types=list("qcc"))
    booster = xgb.train({"max_depth": 4}, data, 1)

    def leaf_of(row, node):
        if "leaf" in node:
            return node["nodeid"]
        value, test = row[int(node["split"][1:])], node["split_condition"]
        side = (
            "missing"
            if np.isnan(value)
            else "yes"
            if (value in test if isinstance(test, list) else value < test)
            else "no"
        )
        return leaf_of(row, next(each for each in node["children"] if each["nodeid"] == node[side]))

    root = json.loads(booster.get_dump(dump_format="json")[0])
    assert [leaf_of(row, root) for row in x] == booster.predict(data, pred_leaf=True)[:, 0].tolist()
    assert booster.trees_to_dataframe()["Category"].notna().any()


@pytest.mark.parametrize(("params", "y"), [({}, Y), ({"num_class": 3, "objective": "multi:softprob"}, THREE)])
@pytest.mark.parametrize(
    "output",
    ["output_margin", "pred_leaf", "pred_contribs", "pred_interactions", "pred_contribs approx_contribs"],
)
def test_predictions_have_xgboosts_strict_shapes(params, y, output):
    ours, theirs = xgboost_pair(params | {"num_parallel_tree": 2}, X, y)
    options = dict.fromkeys(output.split(), True) | {"strict_shape": True}
    own, other = (
        ours.predict(xgb.DMatrix(X[:9]), **options),
        theirs.predict(xgboost.DMatrix(X[:9]), **options),
    )
    assert own.shape == other.shape
    if "approx" in output:
        np.testing.assert_allclose(own, other, atol=1e-5)


@pytest.fixture
def pyplot():
    pytest.importorskip("matplotlib").use("Agg")
    from matplotlib import pyplot

    yield pyplot
    pyplot.close("all")


def drawn(ax):
    bars = [round(bar.get_width(), 3) + round(bar.get_height(), 3) for bar in ax.patches]
    return (
        ax.get_title(),
        ax.get_xlabel(),
        ax.get_ylabel(),
        bars,
        [line.get_ydata().tolist() for line in ax.lines],
    )


def test_plots_show_what_the_rivals_do(pyplot):
    record = {}
    ours = lgb.train(
        {}, lgb.Dataset(X, Y), 3, lgb.Dataset(HELD_X, HELD_Y), callbacks=[lgb.record_evaluation(record)]
    )
    pairs = [(lgb, ours), (lightgbm, lightgbm.Booster(model_str=ours.model_to_string()))]
    for plot in (
        lambda lib, booster: lib.plot_importance(booster, max_num_features=2, xlabel="by @importance_type@"),
        lambda lib, booster: lib.plot_split_value_histogram(booster, 0, bins=4),
        lambda lib, _: lib.plot_metric(record),
    ):
        assert drawn(plot(*pairs[0])) == drawn(plot(*pairs[1]))
    own, other = (
        lib.plot_importance(each) for lib, each in zip((xgb, xgboost), xgboost_pair({}, X, Y), strict=True)
    )
    assert drawn(own) == drawn(other)
    assert [each.get_text() for each in own.get_yticklabels()] == [
        each.get_text() for each in other.get_yticklabels()
    ]


def test_names_stay_text_in_plots(pyplot):
    pytest.importorskip("graphviz")
    if not shutil.which("dot"):
        pytest.skip("Graphviz's dot is not installed")
    name = r'<b>$\oops$ "x"\n</b>'
    table = TABLE.rename(columns={"town": name})
    for library, model in ((lgb, lgb.LGBMRegressor(**SMALL)), (xgb, xgb.XGBRegressor(max_depth=3))):
        model.set_params(n_estimators=1).fit(table, AMOUNTS)
        library.plot_importance(model).figure.canvas.draw()
        assert library.plot_tree(model).images
        graph = lgb.create_tree_digraph(model) if library is lgb else xgb.to_graphviz(model)
        texts = [
            step["text"]
            for node in json.loads(graph.pipe("json"))["objects"]
            for step in node["_ldraw_"]
            if "text" in step
        ]
        assert any(text.startswith(name) and ("Bath" in text or "Cork" in text) for text in texts)


def test_a_trees_graph_marks_constraints_and_a_rows_path():
    pytest.importorskip("graphviz")
    booster = lgb.train({"num_leaves": 4, "monotone_constraints": [1, 0, 0, 0, 0]}, lgb.Dataset(X, Y), 2)
    lines = lgb.create_tree_digraph(booster, 1, ["split_gain", "leaf_count"], example_case=X[:1]).body
    (marked,) = (line for line in lines if line.lstrip().startswith("leaf") and "blue" in line)
    assert f"leaf {booster.predict(X[:1], pred_leaf=True)[0, 1]}:" in marked and "count" in marked
    assert all(("#ddffdd" in line) == ("Column_0" in line) for line in lines)
    with pytest.raises(IndexError, match="2 trees"):
        lgb.create_tree_digraph(booster, 2)
