"""The ways in which scripts for LightGBM and XGBoost give their data."""

from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from side_by_side import BINARY, HELD_X, QUIET, THREE, X, Y, assert_job_is_alike, mixed
from sklearn.datasets import dump_svmlight_file
from sklearn.metrics import ndcg_score

import shardboost as sb
import shardboost.lightgbm as lgb
import shardboost.xgboost as xgb

pytestmark = pytest.mark.filterwarnings("ignore:.*Text file input")
WEIGHTS, QUERIES = BINARY + 0.5, np.arange(len(X)) // 20


def write_files():
    np.savetxt("plain.tsv", np.c_[Y, X], delimiter="\t")
    np.savetxt("plain.tsv.weight", WEIGHTS)
    np.savetxt(
        "named.csv", np.c_[X[:, :2], THREE, QUERIES, X[:, 2:]], "%g", ",", header="a,b,y,q,c,d,e", comments=""
    )
    dump_svmlight_file(X, THREE, "rows.svm")
    np.savetxt("rows.svm.query", [20] * 50, "%d")
    dump_svmlight_file(X * [1, 1, 1, 0, 0], THREE, "narrow.svm")


def lightgbm_files(lib):
    write_files()
    roles = {"header": True, "label_column": "name:y", "group_column": "name:q", "ignore_column": "name:d,e"}
    plain, named, rows = (
        lib.Dataset("plain.tsv"),
        lib.Dataset(Path("named.csv"), params=roles),
        lib.Dataset("rows.svm"),
    )
    first = lib.train({"num_leaves": 4, **QUIET}, plain, 2)
    last = lib.train({"metric": "l1", **QUIET}, rows, 2, valid_sets=[rows.create_valid("narrow.svm")])
    return (
        first.predict("plain.tsv"),
        [named.construct().get_label(), named.get_group(), plain.get_weight(), rows.get_group()],
        (last.predict("rows.svm"), dict(last.best_score["valid_0"])),
    )


def lightgbm_batches(lib):
    class Rows(lib.Sequence):
        batch_size = 64

        def __getitem__(self, rows):
            return X[rows]

        def __len__(self):
            return len(X)

    wide = lib.Dataset(X[:, :2], Y, free_raw_data=False).construct()
    wide.add_features_from(lib.Dataset(X[:, 2:], free_raw_data=False).construct())
    kinds = (lib.Dataset(Rows(), Y), lib.Dataset([X[:300], X[300:]], Y), wide)
    return [lib.train(QUIET, data, 2).predict(HELD_X) for data in kinds], wide.get_feature_name()


def lightgbm_fields(lib):
    data = lib.Dataset(X, THREE, weight=WEIGHTS, group=[500, 500], init_score=BINARY).construct()
    fields = {name: data.get_field(name) for name in ("label", "weight", "group", "init_score")}
    data.set_field("weight", None)
    table = mixed()[0]
    assert lib.Dataset(table).construct().pandas_categorical == [
        list(table[name].cat.categories) for name in ("town", "month")
    ]
    assert lib.Dataset(columns := sparse.csc_matrix(X), free_raw_data=False).construct().get_data() is columns
    return fields, [str(each.dtype) for each in fields.values()], str(data.get_field("weight"))


def lightgbm_listed_categories(lib):
    table, y = mixed()
    params, found = {"cat_l2": 0, "min_data_per_group": 1, "cat_smooth": 1, **QUIET}, []
    for listed in (["town"], [2], [], "auto"):
        found.append(lib.train(params, lib.Dataset(table, y, categorical_feature=listed), 2).predict(table))
    model = lib.LGBMRegressor(n_estimators=2, **params).fit(table, y, categorical_feature=["town"])
    codes = np.c_[table["month"], X]
    by_param = lib.train(params | {"categorical_feature": 0}, lib.Dataset(codes, y), 2)
    return [each - y.mean() for each in (*found, model.predict(table), by_param.predict(codes))]


def xgboost_files(lib):
    write_files()
    np.savetxt("rows.csv", np.c_[X, Y], delimiter=",")
    rows, dense = lib.DMatrix("rows.svm?format=libsvm"), lib.DMatrix("rows.csv?format=csv&label_column=5")
    narrow = lib.DMatrix("narrow.svm?format=libsvm")
    return lib.train({"max_depth": 2}, rows, 2).predict(narrow), lib.train(
        {"max_depth": 2}, dense, 2
    ).predict(dense)


def xgboost_batches(lib):
    class Batches(lib.DataIter):
        place = 0

        def reset(self):
            self.place = 0

        def next(self, input_data):
            if (first := self.place) < len(X):
                input_data(data=X[first : first + 400], label=Y[first : first + 400])
            self.place += 400
            return first < len(X)

    return lib.train({"max_depth": 2}, lib.QuantileDMatrix(Batches()), 2).inplace_predict(HELD_X)


def xgboost_info(lib):
    table = mixed()[0].assign(count=THREE, flag=BINARY > 0)
    data = lib.DMatrix(X, Y, base_margin=np.c_[Y, -Y], qid=QUERIES, missing=0, feature_weights=np.arange(5))
    floats = [
        data.slice([1, 2], allow_groups=True).get_float_info(name)
        for name in ("label", "base_margin", "feature_weights")
    ]
    framed = lib.DMatrix(table, Y, enable_categorical=True)
    return (
        [floats, data.get_uint_info("group_ptr") * 1.0, data.num_nonmissing(), data.get_data().toarray()],
        [framed.feature_types, lib.train({}, framed, 1).feature_types, str(data.feature_types)],
    )


def xgboost_lazy_frame(lib):
    query = pytest.importorskip("polars").LazyFrame(X, list("abcde"))
    return lib.DMatrix(query).feature_names, lib.XGBRegressor(n_estimators=2, max_depth=2).fit(
        query, Y
    ).predict(query)


def xgboost_qid_column(lib):
    table = pytest.importorskip("pandas").DataFrame(X, columns=list("abcde")).assign(qid=QUERIES)
    found = []
    for metric in ("ndcg@5", lambda labels, scores: ndcg_score([labels], [scores])):
        ranker = lib.XGBRanker(n_estimators=3, max_depth=3, eval_metric=metric)
        ranker.fit(table, THREE, eval_set=[(table, THREE)])
        found += [
            ranker.evals_result(),
            ranker.score(table, THREE),
            ranker.n_features_in_,
            len(ranker.predict(table)),
        ]
    return found


@pytest.mark.parametrize(
    "job",
    [
        lightgbm_files,
        lightgbm_batches,
        lightgbm_fields,
        lightgbm_listed_categories,
        xgboost_files,
        xgboost_batches,
        xgboost_info,
        xgboost_lazy_frame,
        xgboost_qid_column,
    ],
)
def test_a_job_gives_what_it_does_on_the_rival(job):
    assert_job_is_alike(job)


@pytest.mark.parametrize("kind", ["array", "sparse", "frame"])
def test_saved_data_trains_the_same_model(kind):
    x = {
        "array": X,
        "sparse": sparse.csr_matrix(X),
        "frame": mixed()[0].assign(day=np.datetime64("2020-01-01") + THREE),
    }[kind]
    for library, data in (
        (lgb, lgb.Dataset(x, THREE, weight=WEIGHTS, group=[20] * 50, init_score=Y, categorical_feature=[2])),
        (
            xgb,
            xgb.DMatrix(
                x,
                THREE,
                weight=WEIGHTS,
                group=[20] * 50,
                base_margin=Y,
                missing=3 if kind != "frame" else None,
            ),
        ),
    ):
        data.save_binary("rows.bin")
        trained = [
            library.train({"objective": "lambdarank"}, each, 2).model
            for each in (data, type(data)("rows.bin"))
        ]
        assert trained[0].to_json() == trained[1].to_json()


def test_saved_bounds_of_times_are_read_back():
    xgb.DMatrix(X, label_lower_bound=THREE + 1, label_upper_bound=THREE + 2).save_binary("rows.bin")
    assert np.array_equal(
        xgb.DMatrix("rows.bin").slice([3, 4]).get_float_info("label_upper_bound"), THREE[3:5] + 2
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "No such file"),
        (b"", "no rows"),
        (b"1,2,3\n1,2\n", "number of columns changed .* row 2"),
        (b"y,a\n1,2\n", "could not convert string 'y'"),
        (b"1 2:3\n0 a:1\n", "'a'"),
        (b"PK\3\4 and no more", "not a zip"),
        (b"\1\0\2\3", "neither text nor"),
    ],
)
def test_a_file_that_cannot_be_read_is_named_with_the_cause(content, message):
    if content is not None:
        Path("rows").write_bytes(content)
    for kind in (lgb.Dataset, xgb.DMatrix):
        with pytest.raises(sb.InputError, match=f"cannot read rows: .*{message}"):
            kind("rows")


@pytest.mark.parametrize(
    "content",
    [
        b"y, a, b\n1, 2.5, 3\n0, 4, 5\n",
        b"y,a,b,\n1,2.5,3,\n0,4,5,\n",
        b"y,a,b\n1,2.5,3\n  \n0,4,5\n,,\n,,\n",
        b"y,a,b\r1,2.5,3\r0,4,5\r",
        b"y;a;b\n1;2.5;3\n0;4;5\n",
    ],
)
def test_a_file_as_spreadsheets_save_it_is_read_as_a_clean_one(content):
    Path("rows.csv").write_bytes(content)
    data = lgb.Dataset("rows.csv", params={"header": True}).construct()
    assert (data.get_feature_name(), data.get_label().tolist()) == (["a", "b"], [1, 0])
    assert data.subset([0, 1]).get_data().tolist() == [[2.5, 3], [4, 5]]


def test_empty_cells_of_a_file_are_missing():
    Path("rows.csv").write_bytes(b"\xef\xbb\xbf1,,3\r\n0,NA,\r\n")
    data = lgb.Dataset("rows.csv")
    assert np.array_equal(data.subset([0, 1]).get_data(), [[np.nan, 3], [np.nan, np.nan]], equal_nan=True)


def test_labels_that_float32_would_round_stay_doubles():
    assert np.array_equal(lgb.Dataset(X, Y + 1e9).get_label(), Y + 1e9)
