"""LightGBM's plots."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._lookalike.plots import Canvas, as_text, draw_curves, draw_graph, draw_importances
from .._lookalike.trees import Node, Trees
from .._warnings import warn
from ._booster import Booster
from ._dump import monotone_directions
from .sklearn import LGBMModel

__all__ = ["create_tree_digraph", "plot_importance", "plot_metric", "plot_split_value_histogram", "plot_tree"]

_FILLS = {1: "#ddffdd", -1: "#ffdddd"}  # by a feature's monotone constraint


def _booster_of(model: Any) -> Booster:
    booster = model.booster_ if isinstance(model, LGBMModel) else model
    if not isinstance(booster, Booster):
        raise TypeError(f"booster must be a Booster or an LGBMModel, not {type(model).__name__}")
    return booster


def _number(value: float, precision: int | None) -> str:
    return str(value) if precision is None else f"{value:.{precision}f}"


def plot_importance(
    booster: Any,
    ax: Any = None,
    height: float = 0.2,
    xlim: Any = None,
    ylim: Any = None,
    title: str | None = "Feature importance",
    xlabel: str | None = "Feature importance",
    ylabel: str | None = "Features",
    importance_type: str = "auto",
    max_num_features: int | None = None,
    ignore_zero: bool = True,
    figsize: Any = None,
    dpi: int | None = None,
    grid: bool = True,
    precision: int | None = 3,
    **kwargs: Any,
) -> Any:
    """A bar for each feature."""
    own, kind = _booster_of(booster), importance_type
    if kind == "auto":
        kind = booster.importance_type if isinstance(booster, LGBMModel) else "split"
    pairs = zip(own.feature_name(), own.feature_importance(kind).tolist(), strict=True)
    scores = {name: score for name, score in pairs if score > 0 or not ignore_zero}
    canvas, digits = Canvas(ax, figsize, dpi, xlim, ylim, grid), precision if kind == "gain" else 0
    draw_importances(
        canvas, scores, max_num_features, lambda score: _number(score, digits), height=height, **kwargs
    )
    return canvas.finish(title, xlabel and xlabel.replace("@importance_type@", kind), ylabel)


def plot_split_value_histogram(
    booster: Any,
    feature: int | str,
    bins: Any = None,
    ax: Any = None,
    width_coef: float = 0.8,
    xlim: Any = None,
    ylim: Any = None,
    title: str | None = "Split value histogram for feature with @index/name@ @feature@",
    xlabel: str | None = "Feature split value",
    ylabel: str | None = "Count",
    figsize: Any = None,
    dpi: int | None = None,
    grid: bool = True,
    **kwargs: Any,
) -> Any:
    """How often the trees split a feature at each value."""
    counts, edges = _booster_of(booster).get_split_value_histogram(feature, bins)
    if not counts.any():
        raise ValueError(f"there is nothing to plot, because feature {feature} was not used in splitting")
    canvas = Canvas(ax, figsize, dpi, xlim, ylim, grid)
    canvas.axes().bar((edges[:-1] + edges[1:]) / 2, counts, width_coef * np.diff(edges), **kwargs)
    canvas.ax.locator_params(axis="y", integer=True)
    if title is not None:
        title = title.replace("@index/name@", "name" if isinstance(feature, str) else "index")
        title = title.replace("@feature@", as_text(str(feature)))
    return canvas.finish(title, xlabel, ylabel)


def plot_metric(
    booster: Any,
    metric: str | None = None,
    dataset_names: Sequence[str] | None = None,
    ax: Any = None,
    xlim: Any = None,
    ylim: Any = None,
    title: str | None = "Metric during training",
    xlabel: str | None = "Iterations",
    ylabel: str | None = "@metric@",
    figsize: Any = None,
    dpi: int | None = None,
    grid: bool = True,
) -> Any:
    """A curve for each set, from an estimator or from what `record_evaluation` filled."""
    record = booster.evals_result_ if isinstance(booster, LGBMModel) else booster
    if not isinstance(record, dict):
        raise TypeError("booster must be an LGBMModel, or the dictionary that record_evaluation filled")
    names = list(record if dataset_names is None else dataset_names)
    if not names or not record:
        raise ValueError("there are no scores to plot; train with a validation set")
    if metric is None:
        *others, metric = record[names[0]]
        if others:
            warn(f"there are several metrics, of which {metric} is plotted")
    curves = {name: record[name][metric] for name in names}
    canvas = Canvas(ax, figsize, dpi, xlim, ylim, grid)
    draw_curves(canvas, curves)
    return canvas.finish(title, xlabel, ylabel and ylabel.replace("@metric@", as_text(metric)))


def _details(node: Node, total: int, show_info: Sequence[str], precision: int | None) -> list[str]:
    kind = "internal" if node.children else "leaf"
    lines = {
        f"{kind}_weight": f"{_number(node.weight, precision)} weight",
        f"{kind}_count": f"count: {node.count}",
    }
    lines["data_percentage"] = f"{node.count / total:.2%} of data"
    if node.children:
        lines["split_gain"] = f"{_number(node.gain, precision)} gain"
        lines["internal_value"] = f"{_number(node.value, precision)} value"
    return [lines[name] for name in show_info if name in lines]


def create_tree_digraph(
    booster: Any,
    tree_index: int = 0,
    show_info: Sequence[str] | None = None,
    precision: int | None = 3,
    orientation: str = "horizontal",
    example_case: Any = None,
    max_category_values: int = 10,
    **kwargs: Any,
) -> Any:
    """One tree as a `graphviz.Digraph`. The path of `example_case`, a table of one row, is blue."""
    import graphviz

    own = _booster_of(booster)
    trees, names = Trees(own._as_saved()), list(own.feature_name())
    root, directions = trees[tree_index], monotone_directions(own.model.params, names)
    path = set()
    if example_case is not None:
        if getattr(example_case, "shape", ())[:-1] != (1,):
            raise ValueError("example_case must be an array or a data frame of a single row")
        end = own.predict(example_case, pred_leaf=True)[0, tree_index]
        path = {
            each.id
            for node in root.walk()
            if not node.children and node.number == end
            for each in node.path()
        }

    def key(node: Node) -> str:
        return f"{'split' if node.children else 'leaf'}{node.number}"

    def text(lines: list[str]) -> str:
        return graphviz.nohtml(r"\n".join(graphviz.escape(line) for line in lines))  # type: ignore[no-any-return]

    graph = graphviz.Digraph(**kwargs)
    graph.attr("graph", nodesep="0.05", ranksep="0.3", rankdir="LR" if orientation == "horizontal" else "TB")
    for node in root.walk():
        stroke = {"color": "blue", "penwidth": "3"} if node.id in path else {"color": "black"}
        style = {"shape": "rectangle"} if node.children else {}
        if not node.children:
            title = f"leaf {node.number}: {_number(node.value, precision)}"
        elif node.codes is None:
            title = f"{names[node.feature]} \N{LESS-THAN OR EQUAL TO} {_number(node.threshold, precision)}"
        else:
            levels = trees.levels_of(node)
            if len(levels) > max_category_values:
                style["tooltip"], levels = text(["||".join(levels)]), [*levels[:2], "...", levels[-1]]
            title = f"{names[node.feature]} = {'||'.join(levels)}"
        if node.children and directions and directions[node.feature]:
            style |= {"style": "filled", "fillcolor": _FILLS[directions[node.feature]]}
        graph.node(
            key(node),
            text([title, *_details(node, root.count, show_info or (), precision)]),
            **stroke,
            **style,
        )
        if node.parent is not None:
            graph.edge(
                key(node.parent), key(node), "yes" if node is node.parent.children[0] else "no", **stroke
            )
    return graph


def plot_tree(
    booster: Any,
    ax: Any = None,
    tree_index: int = 0,
    figsize: Any = None,
    dpi: int | None = None,
    show_info: Sequence[str] | None = None,
    precision: int | None = 3,
    orientation: str = "horizontal",
    example_case: Any = None,
    **kwargs: Any,
) -> Any:
    """Draws what `create_tree_digraph` gives."""
    graph = create_tree_digraph(
        booster, tree_index, show_info, precision, orientation, example_case, **kwargs
    )
    return draw_graph(Canvas(ax, figsize, dpi), graph)
