"""A model's trees, as XGBoost's get_dump and trees_to_dataframe give them."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .._core import InputError
from .._lookalike.stepping import under_objective
from .._lookalike.trees import Node, Trees
from .._model import Model

_FRAME_COLUMNS = [
    "Tree",
    "Node",
    "ID",
    "Feature",
    "Split",
    "Yes",
    "No",
    "Missing",
    "Gain",
    "Cover",
    "Category",
]
_LARGEST = np.finfo(np.float32).max


def trees_of(model: Model) -> Trees:
    """Without the starting margin, and without a link that LightGBM's form might lack."""
    return Trees(under_objective(model._without_base(), "custom", False))


def names_in(fmap: Any, model: Model) -> list[str]:
    """Each line of a feature map has a position, a name and a type."""
    names = model.feature_names
    try:
        for line in filter(str.strip, Path(fmap).read_text("utf-8").split("\n")) if fmap else ():
            place, name = line.rsplit(None, 1)[0].split(None, 1)
            names[int(place) : int(place) + 1] = [name] * (int(place) < len(names))
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read the feature map {fmap}: {error}") from None
    return names


def condition(threshold: float) -> float:
    """The least float32 that goes right."""
    nearest = np.float32(min(max(threshold, -float(_LARGEST)), float(_LARGEST)))
    above = nearest if float(nearest) > threshold else np.nextafter(nearest, _LARGEST)
    return float(f"{above:.9g}")


def _links(split: Node) -> dict[str, int]:
    yes, no = (child.id for child in split.children)
    return {"yes": yes, "no": no, "missing": yes if split.missing_left else no}


def _stats(node: Node) -> dict[str, float]:
    return ({"gain": node.gain} if node.children else {}) | {"cover": node.weight}


def _test(node: Node, names: list[str], levels: list[Any] | None) -> str:
    if not node.children:
        return f"leaf={node.value:.9g}"
    name = names[node.feature]
    return (
        f"{name}<{condition(node.threshold):.9g}"
        if levels is None
        else f"{name}:{{{','.join(map(str, levels))}}}"
    )


def as_text(root: Node, names: list[str], with_stats: bool) -> str:
    lines = []
    for node in root.walk():
        line = _test(node, names, node.codes)
        if node.children:
            line = f"[{line}] " + ",".join(f"{name}={link}" for name, link in _links(node).items())
        stats = "".join(f",{name}={value:.9g}" for name, value in _stats(node).items()) * with_stats
        lines.append("\t" * node.depth + f"{node.id}:{line}{stats}\n")
    return "".join(lines)


def as_json(root: Node, names: list[str], with_stats: bool) -> str:
    made: dict[int, dict[str, Any]] = {}
    for node in reversed(list(root.walk())):
        stats = _stats(node) if with_stats else {}
        if not node.children:
            made[node.id] = {"nodeid": node.id, "leaf": node.value, **stats}
            continue
        test = condition(node.threshold) if node.codes is None else node.codes
        split = {
            "nodeid": node.id,
            "depth": node.depth,
            "split": names[node.feature],
            "split_condition": test,
        }
        made[node.id] = (
            split | _links(node) | stats | {"children": [made.pop(each.id) for each in node.children]}
        )
    return json.dumps(made[root.id], ensure_ascii=False)


def _attributes(values: Mapping[str, Any]) -> str:
    def quoted(value: Any) -> str:
        return str(value).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")

    return "[ " + " ".join(f'{name}="{quoted(value)}"' for name, value in values.items()) + " ]"


def as_dot(trees: Trees, root: Node, names: list[str], with_stats: bool, style: Mapping[str, Any]) -> str:
    """`style` has any of graph_attrs, edge, condition_node_params and leaf_node_params."""
    colors = {"yes_color": "#0000FF", "no_color": "#FF0000"} | style.get("edge", {})
    lines = [f"graph {_attributes({'rankdir': 'TB'} | style.get('graph_attrs', {}))}"]
    for node in root.walk():
        label = _test(node, names, None if node.codes is None else trees.levels_of(node))
        label += "".join(f"\n{name}={value:.9g}" for name, value in _stats(node).items()) * with_stats
        own = style.get("condition_node_params" if node.children else "leaf_node_params", {})
        lines.append(f"{node.id} {_attributes({'label': label} | own)}")
        for side, child in zip(("yes", "no"), node.children, strict=False):
            label = f"{side}, missing" if child.id == _links(node)["missing"] else side
            lines.append(
                f"{node.id} -> {child.id} {_attributes({'label': label, 'color': colors[f'{side}_color']})}"
            )
    return "digraph {\n" + "".join(f"    {line}\n" for line in lines) + "}\n"


def dump(model: Model, names: list[str], with_stats: bool, dump_format: str) -> list[str]:
    trees, (form, _, style) = trees_of(model), dump_format.partition(":")
    if form == "dot":
        return [as_dot(trees, root, names, with_stats, json.loads(style or "{}")) for root in trees]
    if form not in ("text", "json"):
        raise InputError(f"dump_format must be text, json or dot, not {dump_format!r}")
    return [(as_text if form == "text" else as_json)(root, names, with_stats) for root in trees]


def to_frame(model: Model, names: list[str]) -> Any:
    import pandas

    rows = []
    for index, root in enumerate(trees_of(model)):
        for node in sorted(root.walk(), key=lambda node: node.id):
            row: dict[str, Any] = {"Tree": index, "Node": node.id, "ID": f"{index}-{node.id}"}
            row |= {"Feature": "Leaf", "Gain": node.value, "Cover": node.weight}
            if node.children:
                row |= {side.title(): f"{index}-{link}" for side, link in _links(node).items()}
                row |= {"Feature": names[node.feature], "Gain": node.gain}
                row["Split"] = condition(node.threshold) if node.codes is None else np.nan
                row["Category"] = None if node.codes is None else list(map(str, node.codes))
            rows.append(row)
    return pandas.DataFrame(rows, columns=_FRAME_COLUMNS)
