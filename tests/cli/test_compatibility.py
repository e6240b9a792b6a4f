"""What earlier versions wrote still opens, and what a newer format holds is refused."""

import json
import shutil
from pathlib import Path

import pytest
from harness import ROOT, read_rows, refusal, report, run

TRAIN = "train --config train.toml --checkpoint checkpoint --model resumed.json --device cpu --threads 1"
SWEEP = "sweep --config sweep.toml --out sweep --device cpu --threads 1"


@pytest.fixture(
    autouse=True, params=sorted((ROOT / "tests/compatibility").glob("[0-9]*")), ids=lambda p: p.name
)
def kept_files(request, tmp_path):
    shutil.copytree(request.param, tmp_path, dirs_exist_ok=True)


def predictions(model):
    return run(f"predict --data new.csv --model {model} --device cpu --threads 1").stdout


def every_file():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_a_kept_model_predicts_as_it_did():
    assert predictions("model.json") == Path("expected/predictions.csv").read_text()


def test_a_kept_checkpoint_goes_on_to_the_undisturbed_model():
    resumed = report(TRAIN)
    assert 0 < resumed["resumed_rounds"] < resumed["rounds"]
    assert predictions("resumed.json") == Path("expected/predictions.csv").read_text()


def test_a_kept_sweep_goes_on_from_its_journal_and_its_trials_checkpoint():
    finished = Path("sweep/trials.jsonl").read_text().count("\n")
    resumed = report(SWEEP)
    assert 0 < finished == resumed["resumed_trials"] < resumed["finished_trials"]
    interrupted = json.loads(Path("sweep/trials.jsonl").read_text().splitlines()[finished])
    assert interrupted["resumed_rounds"] > 0
    for name in ("trials.csv", "oof.csv"):
        assert read_rows(f"sweep/{name}") == read_rows(f"expected/{name}")
    assert predictions("sweep/model.json") == Path("expected/sweep_predictions.csv").read_text()


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("sweep.json", '"reduction": "3",', ""),
        ("sweep.json", '"label": "grade",\n "metric"', '"later": [1], "label": "grade", "metric"'),
        ("trials.jsonl", '"state":', '"later": {"a": 1}, "state":'),
    ],
    ids=["a setting that it lacks", "a later member of the manifest", "a later member of a trial"],
)
def test_a_sweep_resumes_across_versions_that_store_more_or_less(name, old, new):
    path = Path("sweep", name)
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    assert report(SWEEP)["resumed_trials"] > 0
    assert read_rows("sweep/trials.csv") == read_rows("expected/trials.csv")


def test_a_kept_sweep_gets_its_report():
    run("report sweep")
    assert "reg_lambda" in Path("sweep/report.html").read_text()


@pytest.mark.parametrize(
    ("name", "mark", "command", "message"),
    [
        ("model.json", '"format_version": ', "inspect --model model.json", "its format version is 99"),
        ("checkpoint/train-0.checkpoint", "shardboost checkpoint ", TRAIN, "is of format version 99"),
        ("sweep/checkpoints/trial-2.checkpoint", "shardboost checkpoint ", SWEEP, "is of format version 99"),
        ("sweep/sweep.json", '"version": ', SWEEP, "the sweep is of format version 99"),
        ("sweep/sweep.json", '"version": ', "report sweep", "the sweep is of format version 99"),
    ],
    ids=["model", "checkpoint", "trial", "sweep", "report"],
)
def test_a_newer_format_is_refused_by_its_version_and_left_as_it_is(name, mark, command, message):
    newer = Path(name).read_bytes().replace(mark.encode(), f"{mark}99".encode(), 1)
    Path(name).write_bytes(newer)
    before = every_file()
    error = refusal(command)
    assert f"error: {name}" in error
    assert message in error
    assert "this shardboost reads" in error
    assert every_file() == before


@pytest.mark.parametrize("kind", ["labels", "quantiles", "xgboost"])
def test_a_kept_model_of_format_version_3_predicts_as_it_did(kind):
    kept = ROOT / "tests/compatibility/model-format-3"
    said = run(f"predict --data '{kept}/outputs-new.csv' --model '{kept}/{kind}.json' --device cpu").stdout
    assert said == (kept / f"{kind}-predictions.csv").read_text()
