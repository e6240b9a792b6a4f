"""A training, a long trial or a refit goes on from its checkpoint to the same bytes."""

import json
import os
import resource
import signal
import subprocess
from pathlib import Path

import pytest
from harness import (
    CONFIGURATIONS,
    command_line,
    contents,
    make_table,
    ranks_of,
    refusal,
    report,
    results,
    run,
    started,
    wait_for_file,
)

SAVED = Path("saved/train-0.checkpoint")
# A limit that has passed by the time the table is read lets exactly one round run.
ONE_ROUND = "--time-limit 0.000001"


def training(objective="l2"):
    make_table("t.csv", objective, sort=True)
    make_table("v.csv", objective, rows=101, seed=1)
    flags = f"--objective {objective} {CONFIGURATIONS[objective]} --eta 0.9 --rounds 40 --early-stopping 3"
    return f"train --data t.csv --valid v.csv --label y --threads 1 --model m.json {flags}"


@pytest.mark.parametrize("objective", CONFIGURATIONS)
def test_a_training_resumes_on_other_workers_to_the_same_model(objective):
    train = training(objective)
    whole = report(f"{train} --device cpu")
    expected = Path("m.json").read_bytes()
    Path("m.json").unlink()
    assert whole["best_round"] < whole["rounds"] < 40
    train += " --checkpoint saved"
    for done in range(whole["rounds"] - 1):
        stopped = report(f"{train} {ONE_ROUND} --device cpu:{1 + done % 3}", status=75)
        assert (stopped["resumed_rounds"], stopped["rounds"]) == (done, done + 1)
    assert not Path("m.json").exists()
    resumed = report(f"{train} --device cpu")
    assert (resumed["metrics"], resumed["rounds"]) == (whole["metrics"], whole["rounds"])
    assert Path("m.json").read_bytes() == expected
    assert os.listdir("saved") == []


def test_a_signal_to_one_rank_saves_the_training_and_a_kill_loses_only_what_came_after(data):
    train = f"train {data} --model m.json --rounds 99999999 --max-leaves 2 --checkpoint saved --threads 1"
    with started(f"{train} --checkpoint-every 0.001") as process:
        wait_for_file(process, SAVED)
        process.kill()
    inode = SAVED.stat().st_ino
    with started(f"{train} --checkpoint-every 0.2 --json", ranks=3) as process:
        wait_for_file(process, SAVED, unlike=inode)
        os.kill(ranks_of(process)[-1], signal.SIGUSR1)
        stopped = json.loads(process.communicate(timeout=60)[0])
    assert process.returncode == 75
    assert 0 < stopped["resumed_rounds"] < stopped["rounds"]
    assert report(f"{train} {ONE_ROUND}", status=75)["resumed_rounds"] == stopped["rounds"]


def test_a_full_disk_leaves_the_last_checkpoint():
    train = f"{training()} --device cpu"
    run(train)
    expected = Path("m.json").read_bytes()
    train += " --checkpoint saved"
    run(f"{train} {ONE_ROUND}", status=75)
    before = contents("saved")
    room = SAVED.stat().st_size
    done = subprocess.run(
        command_line(f"{train} {ONE_ROUND}"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 1
    assert f"{SAVED}: cannot be written" in done.stderr
    assert contents("saved") == before
    Path("m.json").unlink()
    assert report(train, ranks=2)["resumed_rounds"] == 1
    assert Path("m.json").read_bytes() == expected


def test_other_data_or_parameters_are_refused_by_name():
    train = f"{training()} --device cpu --checkpoint saved"
    run(f"{train} {ONE_ROUND}", status=75)
    before = contents("saved")
    assert "rounds was 40 and is now 41" in refusal(train.replace("--rounds 40", "--rounds 41"))
    assert "the data's feature names changed" in refusal(f"{train} --ignore a")
    for name, whose in [("t.csv", "the data's"), ("v.csv", "the validation set's")]:
        table = Path(name).read_text()
        Path(name).write_text(f"{table}1,1,1,1,1,1,1\n")
        assert f"{whose} labels changed" in refusal(train)
        Path(name).write_text(table)
    assert contents("saved") == before


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda saved: saved[:-9], "is cut short"),
        (lambda saved: saved[:-50] + b"\0" + saved[-49:], "is damaged"),
        (lambda saved: saved[:24] + b"\xff" * 8 + saved[32:], "is damaged"),
        (lambda saved: saved.replace(b"checkpoint 1", b"checkpoint 2"), "is of format version 2"),
        (lambda saved: b"a,b\n", "is not a checkpoint"),
    ],
)
def test_a_damaged_checkpoint_is_refused(damage, message):
    train = f"{training()} --device cpu:2 --checkpoint saved"
    run(f"{train} {ONE_ROUND}", status=75)
    SAVED.write_bytes(damage(SAVED.read_bytes()))
    assert f"{SAVED} {message}" in refusal(train)


def test_a_time_limit_without_a_checkpoint_is_refused(data):
    assert "give --checkpoint DIR" in refusal(f"train {data} --model m.json --time-limit 5")


def test_a_sweep_resumes_its_trials_and_its_refit_on_other_pools():
    make_table("t.csv", "multiclass")
    Path("s.toml").write_text("[space]\nmax_leaves = [2, 3]\n")
    sweep = "sweep --config s.toml --data t.csv --label y --weight w --objective multiclass --folds 2"
    sweep += " --rounds 60 --subsample 0.8 --pruner median --threads 1"
    run(f"{sweep} --device cpu --out whole")
    for flags, ranks, name in [("cpu --shards 2", 4, "trial-1"), ("cpu:3 --shards 3", 1, "refit-0")]:
        with started(f"{sweep} --out out --checkpoint-every 0.0001 --device {flags}", ranks) as process:
            wait_for_file(process, f"out/checkpoints/{name}.checkpoint")
            os.kill(ranks_of(process)[0], signal.SIGUSR1)
            process.communicate(timeout=60)
        assert process.returncode == 75
    assert "resuming the refit" in run(f"{sweep} --device cpu --out out").stderr

    def journal(folder):
        lines = Path(folder, "trials.jsonl").read_text().splitlines()
        return sorted(map(json.loads, lines), key=lambda trial: trial["trial"])

    assert journal("out")[1]["resumed_rounds"] > 0
    for resumed, whole in zip(journal("out"), journal("whole"), strict=True):
        assert (resumed["curve"], resumed["rung_scores"]) == (whole["curve"], whole["rung_scores"])
    assert results("out") == results("whole")
    assert not Path("out/checkpoints").exists()


def test_a_second_training_in_the_folder_is_refused(data):
    train = f"train {data} --model m.json --rounds 99999999 --max-leaves 2 --checkpoint saved --threads 1"
    with started(f"{train} --checkpoint-every 0.001") as first:
        wait_for_file(first, SAVED)
        first.send_signal(signal.SIGSTOP)
        assert "another training is saving to this folder" in run(f"{train} --eta 0.2", status=2).stderr
        first.kill()
    assert report(f"{train} {ONE_ROUND}", status=75)["resumed_rounds"] > 0
