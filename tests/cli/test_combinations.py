"""Options that must hold together, and files that mean the same as a clean one."""

import datetime as dt
import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness import command_line, contents, make_table, refusal, run, write_csv

TRAIN = "train --data t.csv --label y --device cpu --threads 1 --rounds 2"


def model(path):
    return json.loads(Path(path).read_text())


def test_a_continued_model_keeps_its_offset():
    make_table("t.csv")
    run(f"{TRAIN} --offset w --model start.json")
    run(f"{TRAIN} --offset w --init-model start.json --model told.json")
    run(f"{TRAIN} --init-model start.json --model untold.json")
    assert model("untold.json") == model("told.json")
    write_csv("t.csv", **{name: range(9) for name in "abcdey"})
    assert "the model's offset" in refusal(f"{TRAIN} --init-model start.json --model m.json")


def test_columns_that_contradict_a_continued_model_are_refused():
    make_table("t.csv")
    agreeing = "--features a,b,e,c --ignore c --categorical e"
    run(f"{TRAIN} {agreeing} --model start.json")
    more = f"{TRAIN} --init-model start.json --model more.json"
    assert '"a" is a feature of the model' in refusal(f"{more} --ignore a")
    assert '"b" is a feature of the model' in refusal(f"{more} --features a,e")
    assert '"d" is not a feature of the model' in refusal(f"{more} --features a,b,d,e")
    assert '"a" is not categorical in the model' in refusal(f"{more} --categorical a")
    run(f"{more} {agreeing}")


def test_the_selected_config_constrains_the_same_features():
    x = np.random.default_rng(0).normal(size=(400, 3))
    write_csv("t.csv", flat=np.ones(400), a=x[:, 0], b=x[:, 1], c=x[:, 2], y=x.sum(axis=1) + x[:, 0] ** 2)
    flags = "--data t.csv --label y --device cpu --threads 1 --rounds 9 --eta 0.5 --max-leaves 4"
    constraints = "--monotone-constraints 1,1,0,0 --interaction-constraints [[0],[1,2]]"
    run(f"select {flags} {constraints} --feature-weights 1,2,3,4 --folds 2 --out out")
    run(f"train {flags} --config out/selected.toml --model m.json")
    params = model("m.json")["params"]
    assert (params["monotone_constraints"], params["interaction_constraints"]) == ("a:1", "[[a,b],[c]]")
    assert params["feature_weights"] == "a:2,b:3,c:4"
    first, second = (run(f"predict --data t.csv --model {m}").stdout for m in ("m.json", "out/model.json"))
    assert first == second


MONTHS = [dt.date(2020 + i // 12, 1 + i % 12, 1) for i in range(60)]


@pytest.mark.parametrize(
    "spell",
    [
        lambda day: day.strftime("%b %Y"),
        lambda day: day.strftime("%A, %B %d, %Y"),
        lambda day: day.strftime("%a, %d %b %Y 00:00:00 GMT"),
        lambda day: f"{(day - dt.date(1970, 1, 1)).days} days 00:00:00",
    ],
)
def test_months_weekdays_and_durations_are_ordered_like_dates(spell):
    for cells, name in ((map(str, MONTHS), "clean"), (map(spell, MONTHS), "spelled")):
        write_csv("t.csv", t=list(cells), y=range(60))
        run(f"{TRAIN} --model {name}.json")
    assert model("spelled.json") == model("clean.json")


@pytest.mark.parametrize("plain_rows", [0, 50])
def test_the_name_of_a_time_zone_is_refused_and_not_taken_for_a_level(plain_rows):
    times = [f"{day} 10:00" + (" CST" if i >= plain_rows else "") for i, day in enumerate(MONTHS)]
    write_csv("t.csv", t=times, y=range(60))
    message = refusal(f"{TRAIN} --model m.json")
    assert f"t.csv:{plain_rows + 2}:" in message
    assert "time zone" in message
    run(f"{TRAIN} --categorical t --model m.json")


def test_a_title_as_wide_as_the_table_is_passed_over():
    write_csv("t.csv", a=range(60), b=np.arange(60) % 7, y=range(60))
    run(f"{TRAIN} --model clean.json")
    Path("t.csv").write_text("Sales, by region, 2024\n" + Path("t.csv").read_text())
    run(f"{TRAIN} --model titled.json")
    assert model("titled.json") == model("clean.json")


def test_a_model_remembers_that_absent_entries_are_missing():
    lines = ["0 0:-1", "0 0:0", "0 0:1", "9 1:1"] * 30
    Path("t.svm").write_text("\n".join(lines))
    train = "train --data t.svm --device cpu --threads 1 --rounds 2 --features 0"
    run(f"{train} --absent-is-missing --model m.json")
    predictions = run("predict --data t.svm --model m.json").stdout
    assert predictions == run("predict --data t.svm --model m.json --absent-is-missing").stdout
    assert predictions.split()[2] != predictions.split()[4]
    run(f"{train} --init-model m.json --model longer.json")
    assert model("longer.json")["schema"]["absent_is_missing"]


def test_constraints_name_features_in_any_case():
    make_table("t.csv")
    run(f"{TRAIN} --monotone-constraints a:-1 --model exact.json")
    run(f"{TRAIN} --monotone-constraints A:-1 --model loose.json")
    assert model("loose.json")["trees"] == model("exact.json")["trees"]


def test_blank_lines_within_a_lone_column_are_pointed_out():
    make_table("t.csv")
    run(f"{TRAIN} --features a --model m.json")
    Path("gap.csv").write_text("a\n1\n\n2\n")
    Path("end.csv").write_text("a\n1\n2\n\n")
    gap, end = (run(f"predict --data {name}.csv --model m.json") for name in ("gap", "end"))
    assert ("blank line" in gap.stderr, len(gap.stdout.split())) == (True, 1 + 3)
    assert ("blank line" in end.stderr, len(end.stdout.split())) == (False, 1 + 2)


QUICK = "--label y --device cpu --threads 1 --rounds 2"
SPACE = "[space]\nmax_leaves = [2, 3]\n"


def test_a_dash_for_an_output_is_standard_output_or_refused():
    make_table("t.csv")
    run(f"{TRAIN} --model m.json")
    predict = "predict --data t.csv --model m.json"
    assert run(f"{predict} --out -").stdout == run(predict).stdout
    assert run("export --model m.json --format lightgbm --out -").stdout.startswith("tree")
    assert "standard output" in refusal(f"{TRAIN} --model -")
    assert "standard output" in refusal(f"cv --data t.csv {QUICK} --out -")
    assert not Path("-").exists()


def test_the_best_config_of_a_sweep_of_standard_input_reads_standard_input():
    make_table("t.csv")
    Path("s.toml").write_text(SPACE)
    sweep = f"sweep --config s.toml --data - {QUICK} --out out"
    for arguments in (sweep, "train --config out/best.toml --device cpu --model m.json"):
        subprocess.run(command_line(arguments), input=Path("t.csv").read_bytes(), timeout=300, check=True)
    assert model("m.json") == model("out/model.json")


def test_cv_leaves_a_sweeps_predictions_alone():
    make_table("t.csv")
    Path("s.toml").write_text(SPACE)
    run(f"sweep --config s.toml --data t.csv {QUICK} --out out")
    before = contents("out")
    assert "holds a sweep" in refusal(f"cv --data t.csv {QUICK} --out out")
    assert contents("out") == before


@pytest.mark.parametrize("command", ["sweep --config s.toml --out", "train --model m.json --checkpoint"])
def test_what_must_resume_is_not_saved_among_the_data_files(command):
    Path("parts").mkdir()
    make_table("parts/t.csv")
    Path("s.toml").write_text(SPACE)
    assert "are read as --data" in refusal(f"{command} ./parts/ --data parts {QUICK}")
    for _ in range(2):
        run(f"{command} parts/results --data parts {QUICK}")


@pytest.mark.parametrize(("objective", "unit"), [("lambdarank", "query"), ("binary", "group")])
def test_folds_that_divide_groups_are_pointed_out(objective, unit):
    write_csv("t.csv", q=np.arange(60) // 6, x=range(60), y=np.arange(60) % 2)
    cv = f"cv --data t.csv {QUICK} --group q --objective {objective}"
    assert f"divide each {unit}'s rows" in run(f"{cv} --fold-kind kfold").stderr
    assert "divide" not in run(cv).stderr
