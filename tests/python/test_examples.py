import re
import sys

import pytest
from samples import ROOT

EXAMPLES = ROOT / "python" / "examples"
IMPORT = re.compile(r"^import shardboost\.(\w+) as", re.MULTILINE)


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("?_*.py")), ids=lambda path: path.stem)
def test_an_example_has_the_rivals_loss_when_only_its_import_is_changed(path, monkeypatch, capsys):
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setattr(sys, "argv", [path.name, "--shrink", "100000"])
    source = path.read_text()
    (rival,) = IMPORT.findall(source)
    for module in (rival, *re.findall(r"^(?:import|from) (optuna|skopt)", source, re.MULTILINE)):
        pytest.importorskip(module)

    losses = []
    for text in (source, IMPORT.sub(r"import \1 as", source)):
        exec(compile(text, path, "exec"), {"__name__": "example"})
        losses.append(float(capsys.readouterr().out.rpartition("loss:")[2]))
    print(f"{path.stem}: {losses[0]:.5f}, and {losses[1]:.5f} on {rival}")
    assert losses[0] == pytest.approx(losses[1], rel=0.02)
