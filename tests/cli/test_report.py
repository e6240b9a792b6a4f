import json
import re
import shutil
import subprocess
import time
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from harness import command_line, read_rows, refusal, report, run, write_csv

FEATURE = "</script><img src=x>"
LABEL = "<b>y & z"
SWEEP = f"sweep --config s.toml --data t.csv --label '{LABEL}' --folds 2 --device cpu --threads 1 --out out"


@pytest.fixture(autouse=True)
def inputs(in_empty_folder):
    a, b, noise = np.random.default_rng(0).normal(size=(3, 300))
    write_csv("t.csv", **{FEATURE: a, "b": b, LABEL: 2 * a + b + noise})
    space = "learning_rate = { low = 0.01, high = 1, log = true }\nmax_leaves = [3, 7]"
    Path("s.toml").write_text(f"[params]\nrounds = 10\n[space]\n{space}\n[search]\nsampler = 'random'\n")


def data_of_page():
    return json.loads(
        re.search('application/json">(.*?)</script', Path("out/report.html").read_text(), re.S)[1]
    )


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text)


def test_the_page_holds_the_sweep_and_the_command_writes_it_again():
    run(f"{SWEEP} --trials 5")
    data = data_of_page()
    assert [trial["score"] for trial in data["trials"]] == [
        float(r["score"]) for r in read_rows("out/trials.csv")
    ]
    assert data["title"] == LABEL
    assert max(data["features"], key=lambda feature: feature["gain"])["name"] == FEATURE
    page = Path("out/report.html").read_bytes()
    Path("out/report.html").unlink()
    assert report("report out") == {"files": ["out/report.html"]}
    assert Path("out/report.html").read_bytes() == page


def test_a_running_sweep_can_be_reported():
    with subprocess.Popen(command_line(f"{SWEEP} --trials 1000000 --quiet")) as sweep:
        try:
            journal = Path("out/trials.jsonl")
            while sweep.poll() is None and not (journal.exists() and journal.read_text().count("\n") > 3):
                time.sleep(0.01)
            run("report out")
            assert sweep.poll() is None
        finally:
            sweep.kill()
    assert 3 <= len(data_of_page()["trials"]) < data_of_page()["trials_planned"]


def test_a_folder_without_a_sweep_is_refused():
    assert "holds no sweep" in refusal("report .")
    assert "holds no sweep" in refusal("report absent")
    assert "shardboost report DIR" in refusal("report")


def test_a_browser_draws_every_section_and_names_stay_text():
    if not shutil.which("chromium"):
        pytest.skip("no chromium")
    run(f"{SWEEP} --trials 8")
    browser = ["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--user-data-dir=profile"]
    browser += [
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--dump-dom",
        Path("out/report.html").resolve().as_uri(),
    ]
    page = Page(subprocess.run(browser, capture_output=True, text=True, timeout=300, check=True).stdout)
    tags = [tag for tag, _ in page.elements]
    assert {FEATURE, LABEL} <= set(page.texts)
    assert not {"img", "b", "link"} & set(tags)
    hidden = {each["id"] for tag, each in page.elements if tag == "section" and "hidden" in each}
    assert hidden <= {"cautions"}
    assert {"t.csv, 300 rows, 2 features", "2 folds, shuffled by seed 0", "Corrected"} <= set(page.texts)
    assert (tags.count("circle"), tags.count("rect"), tags.count("tr")) == (3 * 8, 8, 1 + 8)
    assert not any("NaN" in (value or "") for _, attributes in page.elements for value in attributes.values())
