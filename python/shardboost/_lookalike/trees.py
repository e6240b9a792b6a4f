"""A model's trees as nodes, for dumps, tables and plots.

They are read from the export to LightGBM. So they have the codes of categories that a saved file has, the
listed ones go left, and the first round includes the starting margin.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._arrays import Array
from .._model import Model

_BY_CATEGORY, _DEFAULT_LEFT = 1, 2
_FRAME_CATEGORIES = "pandas_categorical:"


@dataclass(eq=False)
class Node:
    id: int  # in the model file, and in the output `leaf`
    number: int  # among the tree's splits, or among its leaves
    value: float  # of a split, the mean of its leaves
    weight: float
    count: int
    depth: int = 0
    parent: "Node | None" = None
    children: tuple["Node", ...] = ()
    feature: int = -1
    gain: float = 0
    threshold: float = np.nan  # values up to it go left
    codes: list[int] | None = None  # in its place
    missing_left: bool = False

    def walk(self) -> Iterator["Node"]:
        """Each node before its children, the left one first."""
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            waiting += reversed(node.children)

    def path(self) -> list["Node"]:
        """From the root."""
        nodes = [self]
        while nodes[-1].parent is not None:
            nodes.append(nodes[-1].parent)
        return nodes[::-1]


def _values(block: str) -> dict[str, list[str]]:
    pairs = (line.partition("=") for line in block.split("\n"))
    return {key: text.split(" ") if text else [] for key, _, text in pairs}


def _tree(block: str, leaf_numbers: list[int]) -> Node:
    lists = _values(block)

    def nodes(kind: str, ids: list[int]) -> list[Node]:
        columns = zip(ids, *(lists[f"{kind}_{name}"] for name in ("value", "weight", "count")), strict=True)
        return [
            Node(own, number, float(value), float(weight), int(count))
            for number, (own, value, weight, count) in enumerate(columns)
        ]

    splits = nodes("internal", [own for own, number in enumerate(leaf_numbers) if number < 0])
    leaves = nodes("leaf", [own for own, number in enumerate(leaf_numbers) if number >= 0])
    for place, split in enumerate(splits):
        links = (int(lists[side][place]) for side in ("left_child", "right_child"))
        split.children = tuple(splits[link] if link >= 0 else leaves[~link] for link in links)
        for child in split.children:
            child.parent, child.depth = split, split.depth + 1
        split.feature, split.gain = int(lists["split_feature"][place]), float(lists["split_gain"][place])
        decision, threshold = int(lists["decision_type"][place]), float(lists["threshold"][place])
        split.missing_left = bool(decision & _DEFAULT_LEFT)
        if decision & _BY_CATEGORY:
            first, end = map(int, lists["cat_boundaries"][int(threshold) : int(threshold) + 2])
            words = np.array(lists["cat_threshold"][first:end], "<u4")
            split.codes = np.flatnonzero(np.unpackbits(words.view(np.uint8), bitorder="little")).tolist()
        else:
            split.threshold = threshold
    return (splits or leaves)[0]


class Trees:
    """A model's trees, each read when it is asked for."""

    def __init__(self, model: Model) -> None:
        trees, _, rest = model._core.exported(False)[0].partition("\nend of trees\n")
        header, *blocks = trees.split("\nTree=")
        self.header = _values(header)
        self.frame_categories: Any = json.loads(rest.strip().removeprefix(_FRAME_CATEGORIES) or "null")
        self._blocks = blocks if model.rounds else []  # the export of no rounds has one
        self._leaf_numbers, self._types = model._core.leaf_numbers(), model._core.schema.types

    def __len__(self) -> int:
        return len(self._blocks)

    def __getitem__(self, index: int) -> Node:
        if not 0 <= index < len(self):
            raise IndexError(f"tree_index is out of range: the model has {len(self)} trees, not {index + 1}")
        return _tree(self._blocks[index], self._leaf_numbers[index])

    def __iter__(self) -> Iterator[Node]:
        return map(self.__getitem__, range(len(self)))

    def levels_of(self, split: Node) -> list[str]:
        """What its codes stand for: themselves, or else places among the levels."""
        levels, codes = self._types[split.feature].levels, split.codes or []
        if self.header["feature_infos"][split.feature].split(":")[1:] == levels:
            return [str(code) for code in codes]
        return [levels[code] for code in codes if code < len(levels)]

    def thresholds_of(self, feature: int) -> Array:
        found = np.array([node.threshold for tree in self for node in tree.walk() if node.feature == feature])
        return np.extract(np.isfinite(found), found)


def histogram_table(thresholds: Array, bins: Any) -> Array:
    """A row for each bin that has splits: its upper edge, and their count."""
    if bins is None or isinstance(bins, int):
        distinct = len(np.unique(thresholds))
        bins = max(distinct if bins is None else min(distinct, bins), 1)
    counts, edges = np.histogram(thresholds, bins)
    return np.column_stack([edges[1:], counts])[counts > 0]


def path_contributions(trees: Trees, leaves: Array, features: int, outputs: int) -> Array:
    """Credits each split on a row's path with the change in the mean. `leaves` are the output `leaf`."""
    credits = np.zeros((len(leaves), outputs, features + 1))
    for index, tree in enumerate(trees):
        own, ends = credits[:, index % outputs], leaves[:, index]
        own[:, -1] += tree.value
        for leaf in (node for node in tree.walk() if not node.children):
            rows, path = np.flatnonzero(ends == leaf.id), leaf.path()
            for split, child in zip(path, path[1:], strict=False):
                own[rows, split.feature] += child.value - split.value
    return credits
