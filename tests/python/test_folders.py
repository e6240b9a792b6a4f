"""Folders, time limits, resuming, held-out predictions and validation sets in Python."""

import ast
import graphlib
import json
import os
import signal
import subprocess
from pathlib import Path

import c_api
import numpy as np
import pytest
from samples import FAST, PROGRAM, ROOT, classes, command, regression, rmse, script, write_csv

import shardboost as sb

X, Y = regression()
NAMES = [f"x{i}" for i in range(5)]
FLAGS = "--data t.csv --label y --folds 2 --rounds 8 --max-leaves 7 --min-child-samples 5"
SPACE = {"eta": sb.Range(0.01, 1, log=True), "subsample": [0.6, 1.0]}
SEARCH = {"sampler": "tpe", "trials": 16, "lookahead": 2}
SWEEP = f"sweep {FLAGS} --config s.toml --sampler tpe --lookahead 2 --json"


@pytest.fixture
def data():
    write_csv("t.csv", dict(zip(NAMES, X.T, strict=True)) | {"y": Y})
    Path("s.toml").write_text("[space]\neta = { low = 0.01, high = 1, log = true }\nsubsample = [0.6, 1]")
    return sb.Dataset(X, Y, feature_names=NAMES)


def files(folder, *names):
    return [Path(folder, name).read_bytes() for name in names or ("trials.csv", "oof.csv")]


def journal(folder):
    return [json.loads(line) for line in Path(folder, "trials.jsonl").read_text().splitlines()]


def test_each_front_end_finishes_a_sweep_that_another_began(data):
    command(f"{SWEEP} --trials 16 --out whole")
    begun = sb.sweep(
        SPACE, data, FAST, 2, **SEARCH, out=Path("a"), callbacks=[lambda trial: trial.number >= 3]
    )
    assert not begun.finished and begun.model is not None and not Path("a/model.json").exists()
    assert 4 <= command(f"{SWEEP} --trials 16 --out a")["resumed_trials"] < 16

    command(f"{SWEEP} --trials 5 --out b")
    space = {"eta": "{ low = 0.01, high = 1, log = true }", "subsample": "[0.6, 1]"}
    in_c = c_api.run(
        "sweep", "t.csv", {"label": "y"}, FAST | SEARCH | {"folds": 2, "trials": 12, "out": "b"}, space
    )
    assert (in_c.finished, in_c.tried) == (1, 12)
    seen = []
    found = sb.sweep(SPACE, data, FAST, 2, **SEARCH, out="b", callbacks=[seen.append])
    assert found.finished and len(found.trials) == 16 and len(seen) == 4
    assert files("a") == files("b") == files("whole")
    assert sorted(os.listdir("b")) == sorted(os.listdir("whole"))
    assert (found.oof == np.loadtxt("whole/oof.csv", skiprows=1)).all()
    assert (found.model.predict(X) == sb.load("whole/model.json").predict(X)).all()


def test_a_finished_folder_gives_its_results_without_training():
    x, y = classes(3)
    data = sb.Dataset(x, np.array(["a,\nb", "c", "d"])[y])
    first, again = (
        sb.sweep({"eta": [0.1, 0.5]}, data, FAST, 2, objective="multiclass", gap=3, out="out")
        for _ in range(2)
    )
    np.testing.assert_array_equal(first.oof, again.oof)
    assert first.oof.shape == (400, 3) and np.isnan(first.oof[0]).all() and len(journal("out")) == 2
    assert (first.trials, first.model.to_json()) == (again.trials, again.model.to_json())
    with pytest.raises(
        sb.InputError, match="holds another search: rounds was 8 and is now 9. .* another out"
    ):
        sb.sweep({"eta": [0.1, 0.5]}, data, FAST, 2, objective="multiclass", gap=3, out="out", rounds=9)


def test_a_time_limit_gives_the_best_so_far(data):
    endless = {"max_leaves": 2, "lookahead": 1, "pruner": "median", "out": "out"}
    with pytest.warns(UserWarning, match="no best one yet"):
        assert sb.sweep({"rounds": [3, 10**8]}, data, endless, 2, time_limit=1e-6).model is None
    found = sb.sweep({"rounds": [3, 10**8]}, data, endless, 2, time_limit=1)
    assert (found.finished, len(found.trials), found.model.rounds) == (False, 1, 3)
    assert "out" not in found.best_params and Path("out/report.html").exists()


def test_ctrl_c_loses_no_finished_trial(data):
    def interrupt(trial):
        if trial.number == 4:
            os.kill(os.getpid(), signal.SIGINT)

    with pytest.raises(KeyboardInterrupt) as raised:
        sb.sweep(SPACE, data, FAST, 2, **SEARCH, out="out", callbacks=[interrupt])
    assert 4 in {each.number for each in raised.value.trials} <= {each["trial"] for each in journal("out")}
    assert (
        sb.sweep(SPACE, data, FAST, 2, **SEARCH, out="out").trials
        == sb.sweep(SPACE, data, FAST, 2, **SEARCH).trials
    )


def test_a_trial_whose_own_function_failed_is_not_kept_and_a_custom_metric_keeps_its_name(data):
    calls = []

    def closeness(predictions, part):
        calls.append(1)
        return 1 / (len(calls) != 16) / rmse(part.label, predictions)  # fails in the first trial's last round

    def search(**more):
        metric = sb.Metric(closeness, higher_is_better=True)
        return sb.sweep(
            {"eta": [0.1, 0.3]}, data, FAST, 2, metric=metric, pruner="median", lookahead=1, **more
        )

    with pytest.raises(ZeroDivisionError):
        search(out="out")
    assert journal("out") == []
    found = search(out="out")
    assert found.trials == search().trials
    assert np.loadtxt("out/trials.csv", delimiter=",", skiprows=1, usecols=2).max() == found.best_score > 0
    assert (
        "closeness" in Path("out/best.toml").read_text()
        and "closeness" in Path("out/report.html").read_text()
    )
    with pytest.raises(sb.InputError, match="the custom metric was closeness"):
        sb.sweep({"eta": [0.1, 0.3]}, data, FAST, 2, pruner="median", lookahead=1, out="out")


def test_a_trial_that_is_undefined_on_the_hardest_fold_does_not_win():
    def error(predictions, part):
        is_constant = predictions.std() < 1e-12
        return (
            (np.nan if is_constant else 9)
            if part.index[0] == 100
            else (0.5 if predictions.std() < 0.9 else 0.6)
        )

    folds = [(slice(100), slice(100, 200)), (slice(300), slice(300, 400))]
    found = sb.sweep({"min_child_samples": [60, 5]}, sb.Dataset(X, Y), {"rounds": 8}, folds, metric=error)
    assert found.trials[0].score < found.trials[1].score and found.best.number == 1


def test_select_is_finished_by_either_front_end_a_round_at_a_time(data):
    select = f"select {FLAGS} --step 2 --json".replace("--rounds 8", "--rounds 2")
    params = FAST | {"rounds": 2}
    names = ("ranking.csv", "scores.csv", "selected.toml")
    chosen = command(f"{select} --out whole")["selected"]
    statuses = []
    while not Path("out/model.json").exists():
        assert len(statuses) < 20
        with pytest.warns(UserWarning, match="the same call resumes"):
            assert not sb.select(params, data, 2, step=2, out="out", time_limit=1e-6).finished
        if len(statuses) == 1:
            with pytest.raises(sb.InputError, match="unfinished select: step was 2 and is now 1"):
                sb.select(params, data, 2, out="out")
        words = f"{select} --out out --time-limit 0.000001".split()
        statuses.append(subprocess.run([PROGRAM, *words], capture_output=True).returncode)
        if len(statuses) == 2:
            assert sb.select(params, data, 2, step=2, out="out").features == chosen
    assert statuses == [75, 75] and files("out", *names) == files("whole", *names)
    assert sorted(os.listdir("out")) == sorted(os.listdir("whole"))


@pytest.mark.parametrize("device", ["cpu", "cpu:3"])
def test_cv_has_out_of_fold_predictions_and_predicts_by_its_folds_mean(data, device):
    command(f"cv {FLAGS} --out cli")
    result = sb.cv(FAST, data, 2, out="own", device=device)
    assert files("own", "oof.csv") == files("cli", "oof.csv") and Path("own/fold-1.json").exists()
    by_fold = np.array([model.predict(X) for model in result.models])
    assert (by_fold == result.oof).any(0).all() and (result.predict(X) == by_fold.mean(0)).all()
    with pytest.raises(sb.InputError, match="keep_models=True"):
        sb.cv(FAST, data, 2).predict(X)

    x, y = classes(3)
    result = sb.cv(FAST, sb.Dataset(x, y + 5), 2, keep_models=True, objective="multiclass", device=device)
    assert (
        result.oof.shape == (400, 3) and (result.predict(x, "class") == result.predict(x).argmax(1) + 5).all()
    )


def test_a_validation_set_takes_the_place_of_folds(data):
    x, y = regression(150, seed=1)
    valid = sb.Dataset(x, y, feature_names=NAMES)
    write_csv("v.csv", dict(zip(NAMES, x.T, strict=True)) | {"y": y})
    found = sb.sweep(SPACE, data, FAST, valid=valid, trials=5, out="own")
    for trial in found.trials:
        assert trial.score == pytest.approx(rmse(y, sb.train(FAST | trial.params, data).predict(x)))
    assert (found.oof == found.model.predict(x)).all()
    assert sb.cv(found.best_params, data, valid=valid).score == found.best_score

    flags = FLAGS.replace("--folds 2", "--valid v.csv --device cpu:2 --shards 2")
    command(f"sweep {flags} --config s.toml --trials 5 --out cli")
    assert files("own") == files("cli")
    assert (
        command("cv --config cli/best.toml --valid v.csv --out cv --json")["metrics"]["rmse"]
        == found.best_score
    )
    assert files("cv", "oof.csv") == files("own", "oof.csv")
    with pytest.raises(sb.InputError, match="valid takes the place of folds"):
        sb.sweep(SPACE, data, FAST, 3, valid=valid)
    with pytest.raises(sb.InputError, match="the validation set's labels changed"):
        sb.sweep(SPACE, data, FAST, valid=sb.Dataset(x, -y), trials=5, out="own")


def test_every_rank_gets_the_results_of_a_folder():
    source = """
        from samples import *

        data = sb.Dataset(*regression())
        for _ in range(2):
            found = sb.sweep({"eta": [0.1, 0.2, 0.3]}, data, FAST, 2, device="cpu", out=f"out{sb.ranks()}")
            chosen = sb.select(FAST, data, 2, step=2, device="cpu", out=f"chosen{sb.ranks()}")
            oof = sb.cv(found.best_params, data, 2, keep_models=True).oof
            assert (found.oof == oof).all()
        text = f"{found.trials} {found.model.to_json()} {chosen.sizes}"
        Path(f"{sb.rank()}-of-{sb.ranks()}").write_text(text)
    """
    script(source)
    script(source, ranks=2)
    assert files(".", "0-of-2", "1-of-2") == files(".", "0-of-1") * 2


def test_the_packages_modules_import_each_other_in_no_circle():
    package = ROOT / "python" / "shardboost"
    imports = {}
    for path in package.rglob("*.py"):
        imports[path] = set()
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.level:
                for name in [node.module] if node.module else [each.name for each in node.names]:
                    imports[path].add(path.parents[node.level - 1] / f"{name.replace('.', '/')}.py")
    order = list(graphlib.TopologicalSorter(imports).static_order())
    assert order.index(package / "_dataset.py") < order.index(package / "_parts.py")
