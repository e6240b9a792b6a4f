"""The package's modules depend on one another in one direction."""

import ast
import graphlib
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2] / "python" / "shardboost"


def imports_by_module(root):
    """Every import counts, also one inside a function or for type checkers."""
    paths = {path.relative_to(root).with_suffix("").parts: path for path in root.rglob("*.py")}
    modules = {parts[:-1] if parts[-1] == "__init__" else parts: parts for parts in paths}
    graph = {}
    for module, parts in modules.items():
        graph[module] = set()
        for node in ast.walk(ast.parse(paths[parts].read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level:
                base = (*parts[: -node.level], *(node.module.split(".") if node.module else ()))
                for name in node.names:
                    own = (*base, name.name)
                    graph[module].add(own if own in modules or name.name == "_core" else base)
    return graph


def test_the_package_has_no_import_cycles():
    graph = imports_by_module(ROOT)
    assert ("_model",) in graph[()] and ("_dataset",) in graph["_lookalike", "data"]
    graphlib.TopologicalSorter(graph).prepare()


def test_a_cycle_through_a_function_would_be_found(tmp_path):
    (tmp_path / "a.py").write_text("from . import b")
    (tmp_path / "b.py").write_text("def late():\n    from .a import name")
    with pytest.raises(graphlib.CycleError):
        graphlib.TopologicalSorter(imports_by_module(tmp_path)).prepare()
