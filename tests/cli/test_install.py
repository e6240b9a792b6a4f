"""What `cmake --install` delivers works outside the checkout."""

import subprocess
from pathlib import Path

import pytest
from harness import PROGRAM, ROOT, make_table

pytestmark = pytest.mark.skipif(
    not (PROGRAM.parent / "cmake_install.cmake").exists(), reason="the program is not in a build folder"
)


def call(*command, status=0):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    call("cmake", "--install", PROGRAM.parent, "--prefix", folder / "here")
    return (folder / "here").rename(folder / "moved")


def test_a_cmake_project_links_the_library_and_predicts_as_the_command_does(prefix):
    call("cmake", "-S", ROOT / "tests/install", "-B", "user", f"-DCMAKE_PREFIX_PATH={prefix}")
    call("cmake", "--build", "user")
    Path("t.csv").write_text("x,y\n" + "".join(f"{row},{row * row}\n" for row in range(100)))
    call(prefix / "bin/shardboost", "train", "--data", "t.csv", "--label", "y", "--model", "m.json")
    predictions = call(prefix / "bin/shardboost", "predict", "--data", "t.csv", "--model", "m.json")

    prediction, bias = map(float, call("user/predict_in_cpp", "m.json").split())
    assert prediction == float(predictions.split()[1])
    assert bias == pytest.approx(sum(row * row for row in range(100)) / 100, rel=1e-3)
    assert "absent.json" in call("user/predict_in_cpp", "absent.json", status=2)
    call("user/train_in_c")


def test_the_installed_command_reads_parquet_with_its_own_copy_of_arrow(prefix):
    if not (prefix / "lib/shardboost").exists():
        pytest.skip("the build has no Arrow from pyarrow")
    from pyarrow import csv, parquet

    make_table("t.csv")
    parquet.write_table(csv.read_csv("t.csv"), "t.parquet")
    for name in ("t.csv", "t.parquet"):
        call(prefix / "bin/shardboost", "train", "--data", name, "--label", "y", "--model", f"{name}.json")
    assert Path("t.csv.json").read_bytes() == Path("t.parquet.json").read_bytes()
    assert "pyarrow" not in call("ldd", prefix / "lib/libshardboost_parquet.so")


@pytest.mark.parametrize(
    ("words", "expected"),
    [(["s"], ["sweep", "select"]), (["predict", "--outp"], ["--output"]), (["cv", "--data", "t"], [])],
)
def test_the_shell_completes_commands_and_options(prefix, words, expected):
    script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                _shardboost "$1" "${@: -1}"; echo "${COMPREPLY[@]}" """
    completion = prefix / "share/bash-completion/completions/shardboost"
    assert call("bash", "-c", script, completion, prefix / "bin/shardboost", *words).split() == expected
