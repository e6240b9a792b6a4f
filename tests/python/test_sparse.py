"""Sparse input gives what the same table gives densely, and costs what its entries do."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from needs import import_or_skip
from samples import FAST, command, model_of, script

import shardboost as sb


def counts(rows=300, columns=1200, seed=0):
    """Word counts, of which the first columns are common."""
    random = np.random.default_rng(seed)
    x = np.zeros((rows, columns))
    np.add.at(x, (np.arange(rows)[:, None], (columns * random.random((rows, 12)) ** 4).astype(int)), 1)
    x[0, -1] = 1
    return x, x @ random.normal(size=columns)


def trees_of(model):
    return model.to_json().partition('"trees"')[2]


@pytest.mark.parametrize("form", ["csr_matrix", "csr_array", "csc_array", "coo_matrix", "lil_matrix"])
@pytest.mark.parametrize("dtype", ["f4", "i8"])
def test_every_form_trains_and_predicts_as_the_dense_table(form, dtype):
    x, y = counts()
    sparse, dense = getattr(scipy.sparse, form)(x.astype(dtype)), model_of(x, y)
    assert model_of(sparse, y).to_json() == dense.to_json()
    for output in ("value", "leaf", "shap"):
        assert (dense.predict(sparse, output) == dense.predict(x, output)).all()


@pytest.mark.parametrize("categorical", [[], [1, 3]])
@pytest.mark.parametrize("absent_is_missing", [False, True])
def test_absent_cells_mean_the_same_in_training_validation_and_prediction(categorical, absent_is_missing):
    x, y = counts()
    sparse, full = scipy.sparse.csr_array(x), np.where(x == 0, np.nan, x) if absent_is_missing else x
    data = sb.Dataset(sparse, y, categorical=categorical, absent_is_missing=absent_is_missing)
    model = sb.train(FAST, data, valid=sb.Dataset(sparse, y))
    dense = sb.train(FAST, sb.Dataset(full, y, categorical=categorical), valid=sb.Dataset(full, y))
    assert (trees_of(model), model.history) == (trees_of(dense), dense.history)
    assert (model.predict(sparse) == dense.predict(full)).all()


@pytest.mark.parametrize("fill", [0, np.nan])
def test_sparse_columns_of_a_frame_beside_others_of_any_kind(fill):
    x, y = counts(columns=300)
    dense = pd.DataFrame(np.where(x == 0, fill, x)).add_prefix("w")
    frame = dense.astype(pd.SparseDtype(float, fill))
    frame["w2"] = dense["w2"].astype(pd.SparseDtype(float, 1))
    others = pd.DataFrame({"town": np.where(y > 0, "a", "b"), "size": np.where(y > 1, np.nan, y.round())})
    dense, frame = pd.concat([others, dense], axis=1), pd.concat([others, frame], axis=1)
    model = model_of(frame, y)
    assert model.to_json() == model_of(dense, y).to_json()
    assert (model.predict(frame[frame.columns[::-1]]) == model.predict(dense)).all()


def test_unsorted_and_repeated_indexes_are_read_as_scipy_reads_them():
    random = np.random.default_rng(0)
    indexes, values = random.integers(0, 9, 1200), random.normal(size=1200)
    x = scipy.sparse.csr_matrix((values, indexes.copy(), np.arange(201) * 6))
    y = x.toarray()[:, :3].sum(1)
    assert trees_of(model_of(x, y)) == trees_of(model_of(x.toarray(), y))
    assert (x.indices == indexes).all()


@pytest.mark.parametrize("form", ["csr_matrix", "csc_matrix", "coo_matrix"])
@pytest.mark.parametrize("index", [-1, 10**6])
def test_an_index_out_of_range_is_refused(form, index):
    x = getattr(scipy.sparse, form)(np.eye(30))
    (x.col if form == "coo_matrix" else x.indices)[3] = index
    with pytest.raises(sb.InputError, match="the sparse matrix is malformed"):
        sb.Dataset(x, np.arange(30.0))


def test_a_category_does_not_make_the_other_columns_dense():
    x = scipy.sparse.eye(2000, 20_000, format="csr")
    tracemalloc.start()
    sb.train(FAST, sb.Dataset(x, np.arange(2000.0), categorical=[0])).predict(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2000 * 20_000 / 4


def write_libsvm(path, x, y):
    with open(path, "w") as file:
        for row, label in zip(x, y.tolist(), strict=True):
            print(label, *(f"{place}:{row[place]}" for place in np.flatnonzero(row)[::-1]), file=file)


@pytest.mark.parametrize("flags", ["", "--stream", "--absent-is-missing --stream", "--missing 0"])
def test_libsvm_gives_the_model_of_the_dense_table_from_sparse_columns(flags):
    x, y = counts()
    write_libsvm("t.svm", x, y)
    train = f"train --data t.svm --rounds 8 --max-leaves 7 --min-child-samples 5 --categorical 1 {flags}"
    command(f"{train} --model m.json")
    command("predict --data t.svm --model m.json --out p.csv")
    full = np.where(x == 0, np.nan, x) if "missing" in flags else x
    dense = sb.train(FAST, sb.Dataset(full, y, categorical=[1]))
    assert trees_of(sb.load("m.json")) == trees_of(dense)
    assert (np.loadtxt("p.csv", skiprows=1) == dense.predict(full)).all()
    plan = command(f"{train} --plan --json --device cpu")["plan"]
    assert plan["sparse_features"] > 1100
    assert 0 < plan["host_bytes"] < 32 << 20


def test_a_sweep_of_sparse_rows_resumes_on_the_dense_table_and_no_other():
    x, y = counts()

    def sweep(table, trials, **options):
        data = sb.Dataset(table, y, **options)
        return sb.sweep(
            {"max_leaves": [3, 4, 5]}, data, {"rounds": 2}, trials=trials, out="out", progress=False
        )

    sweep(scipy.sparse.csr_array(x), 1, absent_is_missing=True)
    sweep(np.where(x == 0, np.nan, x), 2)
    with pytest.raises(sb.InputError, match="feature values"):
        sweep(scipy.sparse.csr_array(x), 3)


def test_ranks_that_hold_their_own_sparse_rows_give_the_same_model():
    x, y = counts()
    np.savez("table.npz", x=x, y=y)
    script(
        """
        import os, scipy.sparse
        from samples import *

        rank, table = int(os.environ["OMPI_COMM_WORLD_RANK"]), np.load("table.npz")
        own = [slice(0, 100), slice(100, None)][rank]
        x = scipy.sparse.csr_array(table["x"][own]) if rank == 0 else table["x"][own]
        sb.train(FAST, sb.Dataset(x, table["y"][own], local_rows=True), device="cpu").save(f"{rank}.json")
        """,
        ranks=2,
    )
    assert trees_of(sb.load("1.json")) == trees_of(model_of(x, y))


@pytest.mark.gpu
def test_a_sparse_matrix_on_a_gpu_gives_the_same_model():
    import_or_skip("cupy")
    from cupyx.scipy.sparse import csr_matrix

    x, y = counts()
    on_gpu, expected = csr_matrix(scipy.sparse.csr_matrix(x)), model_of(x, y, device="cpu")
    assert model_of(on_gpu, y, device="cuda").to_json() == expected.to_json()
    assert (expected.predict(on_gpu) == expected.predict(x)).all()
