"""Runs the examples of the README and docs/: each page's in order, in a folder of its own.

A comment on the line above a fence says how, and readers do not see it:
    <!-- not run: REASON -->    leaves the example out
    <!-- run: COMMAND -->       saves a toml example as the command's --config, and runs the command
    <!-- serves -->             leaves a shell example running until the page ends
    <!-- prints -->             is what the example before it prints, with ... for what may vary
"""

import doctest
import io
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import textwrap
from contextlib import ExitStack, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from samples import PROGRAM, ROOT

pd = pytest.importorskip("pandas")

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^ *(?:<!-- ([a-z ]+)(?:: ([^\n]+))? -->\n *)?```(\w*)\n(.*?)^ *```$", re.M | re.S)
ONLY_SHOWN = {"", "text", "json", "c", "cpp", "cmake", "yaml"}
# Anything else might install, or run for hours.
COMMANDS = {"shardboost", "build/shardboost", "cc", "curl", "head", "python3", "sed"}
PORT = "8000"


@dataclass
class Example:
    page: Path
    line: int
    language: str
    code: str
    mark: str | None
    command: str | None

    def __str__(self):
        return f"{self.page.name}:{self.line}"


def examples_of(page):
    text = page.read_text()
    for found in FENCE.finditer(text):
        mark, words, language, code = found.groups()
        if mark == "prints" or (mark != "not run" and language not in ONLY_SHOWN):
            line = text.count("\n", 0, found.start(4))
            yield Example(page, line, language, textwrap.dedent(code), mark, words)


def environment():
    path = os.pathsep.join([str(PROGRAM.parent), str(Path(sys.executable).parent), os.environ["PATH"]])
    return os.environ | {"PATH": path, "no_proxy": "127.0.0.1"}


def shell(script, where):
    done = subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", script],
        env=environment(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert done.returncode == 0, f"{where}: {done.stderr}"
    return done.stdout


class Reader(ExitStack):
    """Follows one page."""

    def __init__(self):
        super().__init__()
        self.names, self.printed, self.port = {}, "", PORT

    def run(self, example):
        if example.mark == "prints":
            flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
            agrees = doctest.OutputChecker().check_output(example.code, self.printed, flags)
            assert agrees, f"{example} is not what was printed:\n{self.printed}"
        elif example.mark == "serves":
            self.serve(example)
        elif example.language == "python":
            self.run_python(example)
        elif example.language == "toml" and example.command:
            Path(re.search(r"--config (\S+)", example.command)[1]).write_text(example.code)
            shell(example.command, example)
        else:
            commands = set(re.findall(r"^[^#\s]\S*", example.code, re.M))
            assert example.language == "sh" and commands <= COMMANDS, f"{example} cannot be run; mark it"
            if "cc" in commands and not shutil.which("cc"):
                pytest.skip("no C compiler")
            self.printed = shell(example.code.replace(f":{PORT}/", f":{self.port}/"), example)

    def run_python(self, example):
        for module in re.findall(r"^(?:import|from) (?!shardboost)(\w+)", example.code, re.M):
            pytest.importorskip(module)
        with redirect_stdout(io.StringIO()) as printed:
            exec(compile("\n" * example.line + example.code, example.page, "exec"), self.names)
        self.printed = printed.getvalue()

    def serve(self, example):
        pytest.importorskip("fastapi")
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = str(free.getsockname()[1])
        command = shlex.split(example.code.replace(PORT, self.port))
        server = self.enter_context(
            subprocess.Popen(command, env=environment(), stderr=subprocess.PIPE, text=True)
        )
        self.callback(server.kill)
        assert any("running on" in line for line in server.stderr), f"{example} did not start"


def houses(seed, rows=60):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 3)), columns=["price", "area, m²", "age"])
    frame["city"] = random.choice(["Lima", "Oslo", "Pune"], rows)
    return frame.assign(y=(frame["city"] == "Oslo") + random.normal(size=rows))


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
    if page.name.startswith("tutorial"):  # as its first step leaves the folder
        shutil.copy(ROOT / "python" / "examples" / "serve.py", ".")
    else:
        shutil.copytree(given_files, ".", symlinks=True, dirs_exist_ok=True)
        if "--out results" not in page.read_text():  # else the page runs that sweep itself
            Path("earlier").rename("results")
    with Reader() as reader:
        for example in examples_of(page):
            reader.run(example)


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
        Reader().run(example)
    page.write_text(f"<!-- not run: it needs a GPU -->\n```{language}\n{code}\n```\n")
    assert not any(examples_of(page))


def test_an_example_that_prints_something_else_fails():
    page = Path("page.md")
    page.write_text("```python\nprint(1, 2, 3)\n```\n" + "<!-- prints -->\n```text\n1 ... {}\n```\n" * 2)
    page.write_text(page.read_text().format(3, 4))
    reader, (code, right, wrong) = Reader(), examples_of(page)
    reader.run(code)
    reader.run(right)
    with pytest.raises(AssertionError, match="is not what was printed"):
        reader.run(wrong)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_of_a_page_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", FENCE.sub("", page.read_text())):
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{name}#{anchor}"
