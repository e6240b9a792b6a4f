"""A model's trees, as LightGBM's dump_model and trees_to_dataframe give them."""

from typing import Any

import numpy as np

from .._lookalike.trees import Node, Trees
from .._model import Model
from ._text import names_of

_LARGEST = 1e300  # JSON has no infinity
_FRAME_COLUMNS = (
    "tree_index",
    "node_depth",
    "node_index",
    "left_child",
    "right_child",
    "parent_index",
    "split_feature",
    "split_gain",
    "threshold",
    "decision_type",
    "missing_direction",
    "missing_type",
    "value",
    "weight",
    "count",
)


def _decision(split: Node, model: Model) -> dict[str, Any]:
    is_number = split.codes is None
    threshold = min(max(split.threshold, -_LARGEST), _LARGEST)
    return {
        "split_gain": split.gain,
        "threshold": threshold if is_number else "||".join(map(str, split.codes or ())),
        "decision_type": "<=" if is_number else "==",
        "default_left": split.missing_left,
        "missing_type": "Zero" if is_number and model.params.get("zero_as_missing") else "NaN",
    }


def _structure(root: Node, model: Model) -> dict[str, Any]:
    if not root.children:
        return {"leaf_value": root.value, "leaf_count": root.count}
    made: dict[int, dict[str, Any]] = {}
    for node in reversed(list(root.walk())):
        kind = "internal" if node.children else "leaf"
        sums = {f"{kind}_value": node.value, f"{kind}_weight": node.weight, f"{kind}_count": node.count}
        if node.children:
            left, right = (made.pop(child.id) for child in node.children)
            split = {"split_index": node.number, "split_feature": node.feature, **_decision(node, model)}
            made[node.id] = split | sums | {"left_child": left, "right_child": right}
        else:
            made[node.id] = {"leaf_index": node.number, **sums}
    return made[root.id]


def monotone_directions(params: dict[str, Any], names: list[str]) -> list[int]:
    """By feature; empty if there are no constraints."""
    entries = [
        each.rpartition(":") for each in str(params.get("monotone_constraints", "")).split(",") if each
    ]
    by_name = {
        name.strip('"') or place: int(sign)
        for place, (name, _, sign) in enumerate(entries)
        if sign.lstrip("-").isdigit()
    }
    return [by_name.get(name, by_name.get(place, 0)) for place, name in enumerate(names)] if entries else []


def dump(model: Model, importances: Any) -> dict[str, Any]:
    trees = Trees(model)
    header, names = trees.header, names_of(model)
    codes = {
        name: list(map(int, info.split(":")))
        for name, info in zip(names, header["feature_infos"], strict=True)
        if info != "none"
    }
    sizes = ("num_class", "num_tree_per_iteration", "label_index", "max_feature_idx")
    return {
        "name": "tree",
        "version": header["version"][0],
        **{name: int(header[name][0]) for name in sizes},
        "objective": " ".join(header["objective"]),
        "average_output": False,
        "feature_names": names,
        "monotone_constraints": monotone_directions(model.params, names),
        "feature_infos": {
            name: {"min_value": min(values), "max_value": max(values), "values": values}
            for name, values in codes.items()
        },
        "tree_info": [
            {
                "tree_index": index,
                "num_leaves": sum(not node.children for node in root.walk()),
                "num_cat": sum(node.codes is not None for node in root.walk()),
                "shrinkage": 1,
                "tree_structure": _structure(root, model),
            }
            for index, root in enumerate(trees)
        ],
        "feature_importances": {
            name: int(score) for name, score in zip(names, np.asarray(importances), strict=True) if score >= 1
        },
        "pandas_categorical": trees.frame_categories,
    }


def to_frame(model: Model) -> Any:
    import pandas

    names, rows = names_of(model), []
    for index, root in enumerate(Trees(model)):
        labels = {node.id: f"{index}-{'S' if node.children else 'L'}{node.number}" for node in root.walk()}
        for node in root.walk():
            row: dict[str, Any] = dict.fromkeys(_FRAME_COLUMNS)
            row |= {"tree_index": index, "node_depth": node.depth + 1, "node_index": labels[node.id]}
            row |= {"parent_index": node.parent and labels[node.parent.id], "value": node.value}
            if root.children:
                row |= {"weight": node.weight, "count": node.count}
            if node.children:
                row |= {"left_child": labels[node.children[0].id], "right_child": labels[node.children[1].id]}
                row |= {"split_feature": names[node.feature], **_decision(node, model)}
                row["missing_direction"] = "left" if row.pop("default_left") else "right"
            rows.append(row)
    return pandas.DataFrame(rows, columns=_FRAME_COLUMNS)
