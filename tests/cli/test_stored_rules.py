"""A stored run goes on under the rules that it began with."""

import json
import shutil
from pathlib import Path

import pytest
from harness import ROOT, refusal, report, run

TRAIN = "train --config train.toml --model trained.json --device cpu --threads 1"
SWEEP = "sweep --config sweep.toml --device cpu --threads 1"


@pytest.fixture(autouse=True)
def files_of_the_first_release(tmp_path):
    shutil.copytree(ROOT / "tests/compatibility/0.1", tmp_path, dirs_exist_ok=True)


def rules_of(model):
    params = json.loads(Path(model).read_text())["params"]
    return params["rules_version"], params["min_data_per_level"]


def test_a_checkpoint_keeps_its_rules_and_a_new_training_has_the_newest():
    assert "rules_version was 1 and is now 2" in refusal(f"{TRAIN} --checkpoint checkpoint --rules-version 2")
    run(f"{TRAIN} --checkpoint checkpoint")
    assert rules_of("trained.json") == (1, 5)
    run(f"{TRAIN} --checkpoint checkpoint")
    assert rules_of("trained.json") == (2, 10)


@pytest.mark.parametrize(("folder", "rules"), [("sweep", (1, 5)), ("fresh", (2, 10))])
def test_a_sweep_keeps_its_rules_however_often_it_resumes(folder, rules):
    run(f"{SWEEP} --out {folder}")
    assert report(f"{SWEEP} --out {folder} --trials 7")["resumed_trials"] == 6
    assert rules_of(f"{folder}/model.json") == rules
    run(f"train --config {folder}/best.toml --model again.json --device cpu --threads 1")
    assert Path("again.json").read_bytes() == Path(folder, "model.json").read_bytes()
