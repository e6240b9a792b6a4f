"""One table of options gives the same result, or the same error, from the command, Python and C."""

import json
import re
import subprocess
import warnings
from pathlib import Path

import c_api
import numpy as np
import pytest
from samples import PROGRAM, regression, write_csv

import shardboost as sb

BASE = {"rounds": 5, "max_leaves": 4, "threads": 1}
SPACE = {"eta": [0.1, 0.3, 0.5], "max_depth": [1, 2, 3]}
X, Y = regression(200, 3)
DAY = np.random.default_rng(0).integers(0, 40, 200) * 86400.0
COLUMNS = {"a": X[:, 0], "b": X[:, 1], "c": X[:, 2], "day": DAY}

VALID = [
    ("cv", {}),
    ("cv", {"folds": 3, "fold_seed": 7}),
    ("cv", {"shuffle": False}),
    ("cv", {"gap": 9}),
    ("cv", {"fold_kind": "time", "folds": 2}),
    ("cv", {"time_column": "day", "gap": "3d"}),
    ("cv", {"time_column": 3, "gap": 4}),
    ("cv", {"device": "cpu:2", "shards": 2, "exchange": "scatter", "memory": "64MiB", "timeout": 9}),
    ("cv", {"early_stopping": 2, "n_jobs": 1, "eval_metric": "mae"}),
    ("sweep", {}),
    ("sweep", {"trials": 4, "search_seed": 3, "curves": False}),
    ("sweep", {"trials": 4, "seed": 3, "gap": 5}),
    (
        "sweep",
        {"sampler": "tpe", "trials": 20, "lookahead": 2, "pruner": "asha", "first_rung": 1, "reduction": 2},
    ),
    ("sweep", {"device": "cpu:4", "shards": 2, "time_limit": 999, "checkpoint_every": 99}),
    ("select", {"folds": 2}),
    ("select", {"step": 2, "min_features": 2, "time_column": "day", "time_limit": 999}),
]
INVALID = [
    ("cv", {"folds": 1}, "bad_value", "folds"),
    ("cv", {"folds": 201}, "bad_value", "folds"),
    ("cv", {"fold_kind": "tme"}, "bad_value", "fold_kind"),
    ("cv", {"fold_kind": "stratified"}, "conflict", "fold_kind"),
    ("cv", {"fold_kind": "kfold", "gap": 3}, "conflict", "gap"),
    ("cv", {"fold_kind": "kfold", "time_column": "day"}, "conflict", "time_column"),
    ("cv", {"gap": -1}, "bad_value", "gap"),
    ("cv", {"gap": "7d"}, "conflict", "gap"),
    ("cv", {"gap": "7 fortnights", "time_column": "day"}, "bad_value", "gap"),
    ("cv", {"gap": "99d", "time_column": "day"}, "bad_value", "folds"),
    ("cv", {"fold_seed": 0.5}, "bad_value", "fold_seed"),
    ("cv", {"shuffle": "maybe"}, "bad_value", "shuffle"),
    ("cv", {"memory": "lots"}, "bad_value", "memory"),
    ("cv", {"memory": "1KiB"}, "too_large", "memory"),
    ("cv", {"shards": 0}, "bad_value", "shards"),
    ("cv", {"shards": 2}, "bad_value", "shards"),
    ("cv", {"exchange": "mail"}, "bad_value", "exchange"),
    ("cv", {"timeout": 0}, "bad_value", "timeout"),
    ("cv", {"max_bin": 1}, "bad_value", "max_bin"),
    ("cv", {"trials": 3}, "unknown_option", "trials"),
    ("cv", {"fold_knd": "time"}, "unknown_option", "fold_knd"),
    ("train", {"folds": 3}, "unknown_option", "folds"),
    ("sweep", {"sampler": "best"}, "bad_value", "sampler"),
    ("sweep", {"pruner": "mean"}, "bad_value", "pruner"),
    ("sweep", {"trials": 0}, "bad_value", "trials"),
    ("sweep", {"lookahead": 0}, "bad_value", "lookahead"),
    ("sweep", {"reduction": 1}, "bad_value", "reduction"),
    ("sweep", {"time_limit": -1}, "bad_value", "time_limit"),
    ("select", {"step": 0}, "bad_value", "step"),
    ("select", {"min_features": 5}, "bad_value", "min_features"),
]


@pytest.fixture(autouse=True)
def table():
    write_csv("t.csv", COLUMNS | {"y": Y})
    Path("s.toml").write_text("[space]\n" + "".join(f"{name} = {values}\n" for name, values in SPACE.items()))


def by_command(command, options):
    flags = [f"--{name}={value}" for name, value in options.items()]
    flags += {
        "train": ["--model=m.json"],
        "cv": [],
        "sweep": ["--config=s.toml", "--out=o"],
        "select": ["--out=o"],
    }[command]
    done = subprocess.run(
        [PROGRAM, command, "--data=t.csv", "--label=y", "--json", *flags], capture_output=True, text=True
    )
    assert done.returncode in (0, 2), done.stderr
    said = re.sub(r"--(objective|fold-kind) (binary|l2|time)", r'--\1="\2"', done.stderr)
    said = re.sub(r"--([a-z-]+)", lambda flag: flag[1].replace("-", "_"), said)
    if done.returncode != 0:
        raise c_api.Refused(said.partition("error: ")[2].strip())
    return next(iter(json.loads(done.stdout)["metrics"].values())), re.findall(
        "^warning: (.*)", said, re.MULTILINE
    )


def by_python(command, options):
    data = sb.Dataset(
        np.column_stack(list(COLUMNS.values())),
        np.loadtxt("t.csv", delimiter=",", skiprows=1)[:, -1],
        feature_names=list(COLUMNS),
    )
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            score = (
                sb.sweep(SPACE, data, **options).best_score
                if command == "sweep"
                else getattr(sb, command)({}, data, **options).score
            )
        except sb.InputError as error:
            raise c_api.Refused(str(error), error.code, error.option) from None
    return score, [str(each.message) for each in caught]


def by_c(command, options):
    score = c_api.run(command, "t.csv", {"label": "y"}, options, SPACE).score
    return score, c_api.last("warnings").splitlines()


@pytest.mark.parametrize(("command", "options"), VALID, ids=str)
def test_valid_options_give_the_same_score_and_warnings(command, options):
    options = {"device": "cpu"} | BASE | options
    assert by_command(command, options) == by_python(command, options) == by_c(command, options)


def test_each_way_of_making_folds_has_a_score_of_its_own():
    scores = [by_c("cv", BASE | options)[0] for _, options in VALID[:7]]
    assert len(set(scores)) == len(scores)


@pytest.mark.parametrize(("command", "options", "code", "option"), INVALID, ids=str)
def test_invalid_options_give_the_same_error(command, options, code, option):
    errors = []
    for front_end in (by_command, by_python, by_c):
        with pytest.raises(c_api.Refused) as raised:
            front_end(command, {"device": "cpu"} | BASE | options)
        errors.append(raised.value.args)
    (printed,), in_python, in_c = errors
    assert in_python == in_c and in_c[1:] == (code, option)
    if code == "unknown_option":  # the command has its own advice on flags
        assert option in printed
    else:
        assert printed == in_c[0]


@pytest.mark.parametrize("command", ["cv", "sweep"])
@pytest.mark.parametrize(
    ("labels", "options", "said"),
    [
        ((Y > 0) * 1, {}, 'objective="binary" to classify'),
        ((Y > 0) * 1, {"objective": "l2"}, None),
        (Y, {"early_stopping": 2}, "the best round is the last allowed, 5"),
        (Y, {"time_out": 60}, "time_limit ends a search"),
    ],
)
def test_a_likely_slip_gets_the_same_warning(command, labels, options, said):
    write_csv("t.csv", COLUMNS | {"y": labels})
    options = {"device": "cpu"} | BASE | options
    score, lines = by_command(command, options)
    assert (score, lines) == by_python(command, options) == by_c(command, options)
    assert [said in line for line in lines] == [True] if said else lines == []


def test_c_reads_a_file_by_the_commands_options():
    Path("odd.csv").write_text(Path("t.csv").read_text().replace(",", "!"))
    result = c_api.run("cv", "odd.csv", {"label": "y", "separator": "!", "data_format": "csv"}, BASE)
    assert result.score == by_command("cv", BASE)[0]
