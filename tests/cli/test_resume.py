"""A sweep gives the same results on any pool, however often it is stopped or killed."""

import json
import os
import random
import resource
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from harness import (
    ADAPTIVE_SEARCH,
    command_line,
    contents,
    kill_after_trials,
    make_table,
    ranks_of,
    read_rows,
    refusal,
    report,
    results,
    run,
    started,
    wait_for_trials,
)

FILES = {"sweep.json", "trials.jsonl", "trials.csv", "best.toml", "model.json", "oof.csv", "report.html"}
# Its second trial never ends.
ENDLESS = "[params]\nmax_leaves = 2\n[space]\nrounds = [3, 99999999, 4]\n[cv]\nfolds = 2\n"


@pytest.fixture(scope="module")
def search(tmp_path_factory):
    """The command of a TPE search with pruning, and what it gives on one undisturbed worker."""
    folder = tmp_path_factory.mktemp("search")
    make_table(folder / "t.csv")
    (folder / "s.toml").write_text(f'{ADAPTIVE_SEARCH}[data]\npath = "t.csv"\n[pool]\ndevice = "cpu"\n')
    sweep = f"sweep --config {folder}/s.toml --label y --weight w --threads 1"
    assert 0 < report(f"{sweep} --out {folder}/out")["pruned_trials"] < 30
    return sweep, results(folder / "out")


@pytest.fixture
def endless(data):
    Path("s.toml").write_text(ENDLESS)
    return f"sweep {data} --config s.toml --out out --threads 1"


def journal(folder="out"):
    return [json.loads(line) for line in Path(folder, "trials.jsonl").read_text().splitlines()]


@pytest.mark.parametrize(("workers", "shards"), [(2, 1), (2, 2), (4, 1), (4, 2)])
def test_the_results_are_the_same_on_any_ranks_and_threads(search, workers, shards):
    sweep, expected = search
    for folder, flags, ranks in [("threads", f"--device cpu:{workers}", 1), ("ranks", "", workers)]:
        assert report(f"{sweep} --shards {shards} --out {folder} {flags}", ranks=ranks)["shards"] == shards
        assert results(folder) == expected
        assert len({trial["device"] for trial in journal(folder)}) == workers // shards


def test_a_search_that_is_killed_again_and_again_gives_the_same_results(search):
    sweep, expected = search
    pools = [
        ("", 1),
        ("--shards 2", 4),
        ("--device cpu:3", 1),
        ("--shards 1", 2),
        ("--device cpu:2 --shards 2", 1),
    ]
    counts = sorted(random.Random(4).sample(range(1, 29), len(pools)))
    kills = [
        kill_after_trials(f"{sweep} {flags}", "out", count, ranks)
        for (flags, ranks), count in zip(pools, counts, strict=True)
    ]
    assert any(kills)
    Path("out/.shardboost-1-0.tmp").write_text("what a kill leaves of a model")
    assert report(f"{sweep} --out out")["resumed_trials"] >= counts[-1]
    assert results("out") == expected
    assert sorted(trial["trial"] for trial in journal()) == list(range(30))
    assert set(os.listdir("out")) == FILES


@pytest.mark.parametrize(
    "tear", [lambda text: text[:-1], lambda text: text[:-200], lambda text: text[:-200] + "\0\0\n"]
)
def test_a_torn_last_line_is_dropped_and_more_trials_extend_a_search(search, tear):
    sweep, expected = search
    run(f"{sweep} --out out --trials 14")
    Path("out/trials.jsonl").write_text(tear(Path("out/trials.jsonl").read_text()))
    assert report(f"{sweep} --out out")["resumed_trials"] == 13
    assert results("out") == expected
    assert len(journal()) == 30


def test_fewer_trials_give_the_shorter_search_and_lose_nothing(search):
    sweep, expected = search
    run(f"{sweep} --out short --trials 2")
    run(f"{sweep} --out out")
    assert "refitting" not in run(f"{sweep} --out out").stderr
    run(f"{sweep} --out out --trials 2")
    assert results("out") == results("short") != expected
    assert report(f"{sweep} --out out")["resumed_trials"] == 30
    assert results("out") == expected


def test_a_full_disk_loses_no_finished_trial(search):
    sweep, expected = search

    def run_with_room_for(size, flags):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

        command = command_line(f"{sweep} --out out {flags}")
        done = subprocess.run(
            command, preexec_fn=limit, capture_output=True, text=True, timeout=120, check=False
        )
        assert done.returncode == 1, done.stderr
        assert set(os.listdir("out")) <= FILES
        return done.stderr

    log = run_with_room_for(6000, "--device cpu:2")
    assert "trials.jsonl: cannot be written" in log
    whole_lines = Path("out/trials.jsonl").read_text().split("\n")[:-1]
    shown = {int(line.split()[1][:-1]) for line in log.splitlines() if line.startswith("trial ")}
    assert shown and shown <= {json.loads(line)["trial"] for line in whole_lines}
    assert report(f"{sweep} --out out", ranks=2)["resumed_trials"] == len(whole_lines)
    assert results("out") == expected

    assert "model.json: cannot be written" in run_with_room_for(2500, "--trials 2")
    assert Path("out/model.json").read_bytes() == expected["model.json"]
    run(f"{sweep} --out out")
    assert results("out") == expected


def test_any_change_to_the_search_is_refused_by_name(data):
    Path("s.toml").write_text(ADAPTIVE_SEARCH)
    Path("wider.toml").write_text(ADAPTIVE_SEARCH.replace("high = 9", "high = 10"))
    sweep = f"sweep {data} --config s.toml --trials 3 --out out"
    run(sweep)
    before = contents("out")
    for changed, message in [
        (sweep.replace("s.toml", "wider.toml"), "max_leaves was 2 to 9 and is now 2 to 10"),
        (f"{sweep} --rounds 17", "rounds was 16 and is now 17"),
        (f"{sweep} --reg-alpha 1", "reg_alpha was unset and is now 1"),
        (f"{sweep} --lookahead 5 --pruner median", "lookahead was 4 and is now 5; pruner was asha"),
        (f"{sweep} --fold-seed 1", "the rows of each fold changed"),
        (f"{sweep} --ignore a", "feature names changed"),
        (f"{sweep} --weight w", "weights changed"),
    ]:
        assert message in refusal(changed)
    table = Path("t.csv").read_text()
    for last_row, message in [
        ("{0},{1},7,{3},{4},{5},{6}", "feature values"),
        ("{0},{1},{2},{3},{4},{5},7", "labels"),
    ]:
        head, row = table.rstrip().rsplit("\n", 1)
        Path("t.csv").write_text(f"{head}\n{last_row.format(*row.split(','))}\n")
        assert f"search: the data's {message} changed." in refusal(sweep)
    assert contents("out") == before

    Path("t.csv").write_text(table.replace(",", ";"), newline="\r\n")
    assert report(f"{sweep} --n_estimators 16 --reg-lambda 1")["resumed_trials"] == 3


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("trials.jsonl", '"state"', '"sate"', "trials.jsonl:1: this is not a trial's record"),
        ("sweep.json", '"version": 1', '"version": 2', "format version 2"),
        ("sweep.json", "{", "", "sweep.json: this is not"),
    ],
)
def test_a_damaged_folder_is_refused_and_left_alone(search, name, old, new, message):
    sweep = f"{search[0]} --out out --trials 3"
    run(sweep)
    Path("out", name).write_text(Path("out", name).read_text().replace(old, new, 1))
    before = contents("out")
    assert message in refusal(sweep)
    assert contents("out") == before


def check_stopped_after_first_trial(output):
    assert json.loads(output)["best_trial"] == 0
    assert [row["trial"] for row in read_rows("out/trials.csv")] == ["0"]
    assert set(os.listdir("out")) - {"checkpoints"} == FILES - {"model.json", "oof.csv"}


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGUSR1, 75)]
)
def test_a_signal_stops_it_with_a_prefix_of_the_search(endless, number, status):
    with started(f"{endless} --json") as process:
        wait_for_trials(process, "out", 2)
        process.send_signal(number)
        output = process.communicate(timeout=60)[0]
    assert process.returncode == status
    check_stopped_after_first_trial(output)


def test_a_signal_to_any_one_rank_stops_them_all(endless):
    with started(f"{endless} --json --shards 2", ranks=4) as process:
        wait_for_trials(process, "out", 2)
        os.kill(ranks_of(process)[-1], signal.SIGUSR1)
        output = process.communicate(timeout=60)[0]
    assert process.returncode == 75
    check_stopped_after_first_trial(output)


def test_a_second_sweep_is_refused_and_a_time_limit_stops_the_next(endless):
    with started(endless) as first:
        wait_for_trials(first, "out", 2)
        assert "another sweep is running" in refusal(endless)
        first.kill()
    check_stopped_after_first_trial(run(f"{endless} --json --time-limit 0.2", status=75).stdout)


def test_a_rank_that_hangs_ends_the_job_and_is_named(endless):
    with started(f"{endless} --timeout 2", ranks=2) as process:
        wait_for_trials(process, "out", 2)
        os.kill(ranks_of(process)[1], signal.SIGSTOP)
        errors = process.communicate(timeout=60)[1]
    assert process.returncode == 1
    assert f"rank 1 on {socket.gethostname()} was silent for 2 s" in errors
