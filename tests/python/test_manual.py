"""Runs the examples of the README and docs/: each page's in order, in a folder of its own.

A comment on the line above a fence says how, and readers do not see it:
    <!-- not run: REASON -->    leaves the example out
    <!-- run: COMMAND -->       saves a toml example as the command's --config, and runs the command
"""

import os
import re
import shutil
import subprocess
import textwrap
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from samples import PROGRAM, ROOT

pd = pytest.importorskip("pandas")

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^ *(?:<!-- (not run|run): ([^\n]+) -->\n *)?```(\w*)\n(.*?)^ *```$", re.M | re.S)
ONLY_SHOWN = {"", "text", "json", "c", "cpp", "cmake", "yaml"}
# Anything else might install, or run for hours.
COMMANDS = {"shardboost", "build/shardboost", "cc"}


@dataclass
class Example:
    page: Path
    line: int
    language: str
    code: str
    command: str | None

    def __str__(self):
        return f"{self.page.name}:{self.line}"


def examples_of(page):
    text = page.read_text()
    for found in FENCE.finditer(text):
        mark, words, language, code = found.groups()
        if mark != "not run" and language not in ONLY_SHOWN:
            yield Example(page, text.count("\n", 0, found.start(4)), language, textwrap.dedent(code), words)


def shell(script, where):
    path = f"{PROGRAM.parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", script],
        env=os.environ | {"PATH": path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert done.returncode == 0, f"{where}: {done.stderr}"


def run(example, names):
    if example.language == "python":
        for module in re.findall(
            r"^(?:import|from) (cupy|lightgbm|optuna|polars|xgboost)\b", example.code, re.M
        ):
            pytest.importorskip(module)
        exec(compile("\n" * example.line + example.code, example.page, "exec"), names)
    elif example.language == "toml" and example.command:
        Path(re.search(r"--config (\S+)", example.command)[1]).write_text(example.code)
        shell(example.command, example)
    else:
        commands = set(re.findall(r"^[^#\s]\S*", example.code, re.M))
        assert example.language == "sh" and commands <= COMMANDS, f"{example} cannot be run; mark it"
        if "cc" in commands and not shutil.which("cc"):
            pytest.skip("no C compiler")
        shell(example.code, example)


def houses(seed, rows=60):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 3)), columns=["price", "area, m²", "age"])
    frame["city"] = random.choice(["Lima", "Oslo", "Pune"], rows)
    return frame.assign(y=(frame["city"] == "Oslo") + random.normal(size=rows))


def arrays(frame):
    x = frame.drop(columns="y").assign(city=pd.factorize(frame["city"])[0])
    return x.to_numpy(float), (frame["y"] > 0).to_numpy(int)


def given_names():
    """What the Python examples leave to the reader."""
    (x, y), (x2, y2) = arrays(houses(0, rows=200)), arrays(houses(1))
    return {"x": x, "y": y, "x2": x2, "y2": y2, "frame": houses(2)}


@pytest.fixture(scope="module")
def given_files(tmp_path_factory):
    """The files that the examples leave to the reader, and the parts of a checkout that they name."""
    folder = tmp_path_factory.mktemp("manual")
    for seed, name in enumerate(["train.csv", "valid.csv", "new.csv"]):
        houses(seed).to_csv(folder / name, index=False)
    policies = houses(3).drop(columns="y").assign(claims=np.arange(60) % 3, log_years=np.log(2))
    policies.to_csv(folder / "policies.csv", index=False)
    demand = houses(4, rows=300).eval("day = y\nweek = 7 * y\nmonth = 30 * y").drop(columns="y")
    demand.to_csv(folder / "demand.csv", index=False)
    (folder / "build").symlink_to(PROGRAM.parent)
    for name in ("configs", "include", "src"):
        (folder / name).symlink_to(ROOT / name)
    (folder / "sweep.toml").write_text('[data]\npath = "train.csv"\nlabel = "y"\n[space]\neta = [0.1, 0.3]\n')
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        shell("shardboost sweep --config sweep.toml --out earlier && cp earlier/model.json .", "the files")
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples_of(page))], ids=lambda p: p.name)
def test_the_examples_of_a_page_run(page, given_files):
    shutil.copytree(given_files, ".", symlinks=True, dirs_exist_ok=True)
    if "--out results" not in page.read_text():  # else the page runs that sweep itself
        Path("earlier").rename("results")
    names = given_names()
    for example in examples_of(page):
        run(example, names)


@pytest.mark.parametrize(
    ("language", "code", "error"),
    [
        ("sh", "shardboost inspect --model absent.json\nshardboost --version", "page.md:3: error: absent"),
        ("sh", "bench/run.sh", "page.md:3 cannot be run"),
        ("toml", "[params]", "page.md:3 cannot be run"),
        ("console", "shardboost --version", "page.md:3 cannot be run"),
        ("python", "assert 1 > 2, 'untrue'", "untrue"),
    ],
)
def test_an_example_that_does_not_run_fails_unless_it_is_marked(language, code, error):
    page = Path("page.md")
    page.write_text(f"Text\n\n```{language}\n{code}\n```\n")
    (example,) = examples_of(page)
    with pytest.raises(AssertionError, match=error):
        run(example, {})
    page.write_text(f"<!-- not run: it needs a GPU -->\n```{language}\n{code}\n```\n")
    assert not any(examples_of(page))
