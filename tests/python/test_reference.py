"""docs/python-reference.md is what docs/reference.py prints."""

import inspect
import runpy
from types import SimpleNamespace

import pytest
from samples import ROOT

import shardboost as sb

griffe = pytest.importorskip("griffe")
reference = SimpleNamespace(**runpy.run_path(ROOT / "docs" / "reference.py"))
NAMES = [name for name in sb.__all__ if name != "__version__"]


def test_the_page_is_current():
    assert (ROOT / "docs" / "python-reference.md").read_text() == reference.page() + "\n", (
        "run: PYTHONPATH=build/python .venv/bin/python docs/reference.py > docs/python-reference.md"
    )


def test_every_public_name_has_a_topic():
    assert sorted(" ".join(reference.TOPICS.values()).split()) == sorted(NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_docstrings_exist_and_describe_only_arguments_that_do(name):
    public = getattr(sb, name)
    for each in [public, *(dict(reference.members(public)).values() if isinstance(public, type) else ())]:
        assert each.__doc__, each
        for section in griffe.Docstring(each.__doc__).parse("google", warnings=False):
            if isinstance(section, griffe.DocstringSectionParameters):
                assert {row.name for row in section.value} <= set(inspect.signature(each).parameters)
