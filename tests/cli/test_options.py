"""Flags, config files, messages and exit statuses."""

import os
import pty
import signal
import subprocess
from pathlib import Path

import pytest
from harness import ROOT, command_line, make_table, refusal, report, run

NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


def model_from(flags):
    run(f"train {flags} --model m.json")
    return Path("m.json").read_bytes()


def test_every_spelling_gives_the_same_model(data):
    ours = model_from(f"{data} --rounds 3 --learning-rate 0.3 --max-leaves 9 --seed -5")
    theirs = "--n_estimators=3 --eta .3 --num_leaves 9 --max_depth -1 --random-state=-5 --eval_metric rmse"
    assert model_from(f"{data} {theirs} --objective reg:squarederror --n_jobs -1 --tree_method hist") == ours


def test_what_is_true_or_false_may_be_a_bare_flag_or_have_a_value(data):
    make_table("t.csv", "multiclass")
    data += " --rounds 2 --objective multiclass"
    balanced, plain = model_from(f"{data} --balance-classes true"), model_from(data)
    assert balanced != plain
    for flags in (
        "--is-unbalance",
        "--is_unbalance=true --header=true",
        "--balance-classes --force_row_wise",
    ):
        assert model_from(f"{data} {flags}") == balanced
    for flags in ("--no-balance-classes --verbose", "--is-unbalance false --header True --json=0"):
        assert model_from(f"{data} {flags}") == plain
    assert report(f"train {data} --model m.json --is-unbalance")["params"]["balance_classes"]
    assert run(f"cv {data} --shuffle false --silent").stderr == ""
    scores = [
        report(f"cv {data} {flag}")["metrics"] for flag in ("--shuffle=false", "--no-shuffle", "--shuffle")
    ]
    assert scores[0] == scores[1] != scores[2]


def test_a_repeated_metric_adds_to_the_list(data):
    assert list(report(f"cv {data} --rounds 1 --eval_metric mae --eval_metric rmse")["metrics"]) == [
        "mae",
        "rmse",
    ]


def test_predict_takes_the_rivals_names_for_devices_and_threads(data):
    run(f"train {data} --rounds 1 --model m.json")
    predicted = report("predict --data t.csv --model m.json --out p.csv --n_jobs 3 --device_type cpu")
    assert (predicted["threads"], predicted["device"]) == (3, "cpu")


def test_help_and_version_answer_to_their_usual_spellings():
    assert run("version").stdout == run("-V").stdout == run("--version").stdout
    assert run("help parameters").stdout == run("parameters").stdout
    assert run("help cv").stdout == run("cv -h").stdout


def test_flags_override_a_config_whose_paths_are_relative_to_it(data):
    Path("deep").mkdir()
    Path("deep/c.toml").write_bytes(
        b'\xef\xbb\xbfmodel = "own.json"\r\n[data]\r\npath = "../t.csv"\r\nlabel = 6\r\nignore = ["w"]\r\n'
        b'[params]\r\nnum_round = 3\r\neta = 0.9\r\ndevice_type = "gpu"\r\n[cv]\r\nfolds = 3\r\n'
    )
    run("train --config deep/c.toml --learning-rate 0.2 --device cpu")
    assert Path("deep/own.json").read_bytes() == model_from(f"{data} --rounds 3 --eta 0.2")


def test_several_files_are_one_table(data):
    header, *rows = Path("t.csv").read_text().splitlines(keepends=True)
    Path("1.csv").write_text("".join([header, *rows[:100]]))
    Path("2.csv").write_text("".join([header, *rows[100:]]))
    assert model_from(data.replace("t.csv", "1.csv 2.csv") + " --rounds 2") == model_from(
        f"{data} --rounds 2"
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("train --model m.json --max-dpeth 3", "did you mean --max-depth?"),
        ("train --model m.json --max-dep 3", "unknown option --max-dep"),
        ("train --model m.json --eta 0.1 --learning-rate 0.2", "different values"),
        ("train --model m.json --model n.json", "different values"),
        ("train --model m.json --alpha 1", "reg_alpha"),
        ("train --model m.json --max-bin 70000", "from 2 to 65535"),
        ("train --model m.json --booster gblinear", "booster = gblinear is not supported"),
        ("train --model m.json --early-stopping 5", "--valid"),
        ("train --model m.json --folds 3", "train does not take --folds"),
        ("train --model m.json stray", '"stray"'),
        ("train --model m.json t.csv", "did you mean --data t.csv?"),
        ("train --model m.json num_leaves=7", "write --num_leaves=7"),
        ("train --model m.json -rounds 7", "write --rounds"),
        ("train --model m.json --header=maybe", "--header must be true or false"),
        ("train --model m.json --linear-tree", "linear_tree = true is not supported"),
        ("train --model m.json \u2014eta 1", "write --eta"),
        ("train --model m.json --ignore a b", "join the items of --ignore by commas"),
        ("train --out m.json", "the model goes to --model"),
        ("cv --target y", "give --label"),
        ("--json cv", "a command must come before --json"),
        ("train --model --json", "model"),
        ("train --model m.json --rounds", "rounds"),
        ("train --model m.json --memory lots", "8GiB"),
        ("train --model m.json --memory 1KiB", "1024 bytes"),
        ("train --model m.json --shards 2", "number of ranks"),
        ("train --model m.json --timeout 0", "seconds above 0"),
        ("train --model m.json --weight nope", "nope"),
        ("train --model m.json --num-class 3", "num_class"),
        ("train --model m.json --eta 1000 --rounds 500", "diverged"),
        ("train --model m.json --config none.toml", "none.toml"),
        ("train --model missing/m.json --rounds 99999999", "missing"),
        ("train --model ./t.csv", "would be overwritten"),
        ("train", "--model is missing"),
        ("cv --out new/cv --folds 1", "at least 2"),
        ("cv --out new/cv --folds 601", "601 folds"),
        ("cv --out new/cv --fold-kind stratified", "need classes"),
        ("cv --out new/cv --objective binary", "class"),
        ("cv --out t.csv --rounds 99999999", "t.csv"),
        ("cv --fold-kind group", "--group is missing"),
        ("cv --fold-kind kfold --gap 3", "only time folds"),
        ("cv --gap -1", "0 or more"),
        ("cv --gap 100", "lower --folds or --gap"),
        ("cv --group e", "5 folds of 2 groups"),
        ("cv --fold-column c", "t.csv:2"),
        ("cv --label w --objective multiclass", "one label"),
        ("sweep --out new --ensemble-nodes 0", "ensemble-nodes"),
        ("trian", 'did you mean "train"'),
    ],
)
def test_bad_options_give_status_2_and_no_output(data, flags, message):
    command, _, rest = flags.partition(" ")
    assert message in refusal(f"{command} {data} {rest}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[params]\n\nmax_dept = 3", 'c.toml:3: unknown parameter "max_dept"; did you mean "max_depth"?'),
        ("[params]\nrounds = 2.5", "c.toml:2: rounds must be an integer"),
        ("[params]\nrounds = [1, 2]", "c.toml:2: rounds takes one value here"),
        ("[params]\nfolds = 3", "c.toml:2: folds belongs under [cv]"),
        ("[cv]\nfold = 3", 'c.toml:2: unknown key "fold"; did you mean "folds"?'),
        ("[cv]\nfolds = 'many'", "c.toml:2: folds must be an integer"),
        ("[cv]\nshuffle = 3", "c.toml:2: shuffle must be true or false"),
        ("[serach]\ntrials = 3", "c.toml:1: unknown section [serach]; did you mean [search]?"),
        ("[search]\nsampler = 'best'", "c.toml:2: sampler must be one of grid, random"),
        ("[search]\npruner = 'mean'", "c.toml:2: pruner must be"),
        ("[search]\nlookahead = 0", "c.toml:2: lookahead must be at least 1"),
        ("[cv]\ngap = [1, 2]", "c.toml:2: gap lists 2 values for 1 label"),
        ("[params]\nrounds = ", "c.toml:2:"),
        ("[params]\nnum_leaves = 4", "c.toml:4: max_leaves is searched here and also fixed as num_leaves"),
        ("[space.eta]\nlow = 0.1", "c.toml:1: eta needs both low and high"),
        ("[space.eta]\nlow = 0.1\nhihg = 1", 'c.toml:3: eta: unknown key "hihg"'),
    ],
)
def test_a_bad_config_is_refused_by_file_and_line(data, text, message):
    Path("c.toml").write_text(f"{text}\n[space]\nmax_leaves = [3, 5]\n")
    assert message in refusal(f"sweep {data} --config c.toml --out new")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--output class", "class"),
        ("--output best", "one of value"),
        ("--out m.json", "overwritten"),
        ("--json", "--out"),
        ("--json --out /dev/stdout", "--out"),
    ],
)
def test_predict_refuses_what_it_cannot_write(data, flags, message):
    run(f"train {data} --rounds 1 --model m.json")
    assert message in refusal(f"predict --data t.csv --model m.json {flags}")


def test_predictions_on_standard_output_come_without_a_summary(data):
    run(f"train {data} --rounds 1 --model m.json")
    predict = "predict --data t.csv --model m.json"
    assert run(f"{predict} --out /dev/stdout").stdout == run(predict).stdout


def test_a_model_in_the_current_folder_can_be_replaced(data):
    for rounds in (1, 2):
        run(f"train {data} --rounds {rounds} --model ./m.json")
    assert Path("m.json").read_bytes() == model_from(f"{data} --rounds 2")


def test_without_a_gpu_auto_says_why_and_cuda_is_an_error():
    make_table("t.csv")
    flags = "cv --data t.csv --label y --rounds 1"
    assert "using the CPU, as there is no GPU: " in run(flags, env=NO_GPU).stderr
    for switch in ("--device cuda", "--device_type gpu", "--tree_method gpu_hist"):
        assert "no GPU" in refusal(f"{flags} {switch}", env=NO_GPU)


def test_the_plan_is_what_training_takes(data):
    planned = report(f"cv {data} --rounds 3 --plan --out cv")
    assert not Path("cv").exists()
    assert planned["memory"]["peak_bytes"] == 0
    assert f"({planned['plan']['bytes']} bytes)" in run(f"cv {data} --rounds 3 --plan").stdout
    result = report(f"cv {data} --rounds 3")
    assert (result["rows"], result["features"], result["device"]) == (600, 5, "cpu")
    assert 0 < result["memory"]["peak_bytes"] <= result["memory"]["planned_bytes"] == planned["plan"]["bytes"]
    assert result["memory"]["allocations_after_start"] == 0


def test_the_hosts_peak_leaves_out_the_program_that_started_the_command(data):
    ballast = b"x" * (200 << 20)
    assert 1 << 20 < report(f"cv {data} --rounds 1 --threads 1")["memory"]["peak_host_bytes"] < len(ballast)


def test_the_profile_times_each_stage(data):
    stages = report(f"cv {data} --rounds 3 --profile")["profile"]
    assert stages["metrics"]["calls"] == 1
    assert all(name in run(f"cv {data} --rounds 3 --profile").stdout for name in stages)


@pytest.mark.parametrize("flag", ["--quiet", "--verbose -1"])
def test_notes_can_be_silenced(data, flag):
    assert "t.csv" in run(f"cv {data} --rounds 1").stderr
    assert run(f"cv {data} --rounds 1 {flag}").stderr == ""


def test_a_terminal_gets_a_bar_and_an_interrupt_leaves_nothing(data):
    screen, terminal = pty.openpty()
    command = command_line(f"cv {data} --rounds 99999999 --out cv")
    with subprocess.Popen(command, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(terminal)
        shown = b""
        try:
            while b"of 99999999" not in shown:
                shown += os.read(screen, 1000)
        finally:
            process.terminate()
    os.close(screen)
    assert b"[....." in shown and b" left" in shown
    assert process.returncode == 128 + signal.SIGTERM
    assert os.listdir() == ["t.csv"]


@pytest.mark.parametrize("command", ["train", "predict", "cv", "sweep", "inspect"])
def test_help_lists_a_commands_own_options(command):
    assert command in run("--help").stdout
    text = run(f"{command} --help").stdout
    assert ("--max-depth" in text) == (command in ("train", "cv", "sweep"))
    assert ("--sampler" in text) == (command == "sweep")


def test_the_parameter_reference_is_up_to_date():
    page = (ROOT / "docs" / "parameters.md").read_text()
    assert run("parameters").stdout == page, "run: shardboost parameters > docs/parameters.md"
