"""XGBoost's plots."""

from typing import Any

from .._lookalike.plots import Canvas, draw_graph, draw_importances
from .._model import Path
from .._recipe import given
from . import _dump
from ._booster import Booster
from .sklearn import XGBModel

__all__ = ["plot_importance", "plot_tree", "to_graphviz"]


def _booster_of(model: Any) -> Booster:
    booster = model.get_booster() if isinstance(model, XGBModel) else model
    if not isinstance(booster, Booster):
        raise ValueError(f"booster must be a Booster or an XGBModel, not {type(model).__name__}")
    return booster


def plot_importance(
    booster: Any,
    ax: Any = None,
    height: float = 0.2,
    xlim: Any = None,
    ylim: Any = None,
    title: str | None = "Feature importance",
    xlabel: str | None = "Importance score",
    ylabel: str | None = "Features",
    fmap: Path = "",
    importance_type: str = "weight",
    max_num_features: int | None = None,
    grid: bool = True,
    show_values: bool = True,
    values_format: str = "{v}",
    **kwargs: Any,
) -> Any:
    """A bar for each feature that is split on. `booster` may also be what `get_score` gave."""
    scores = booster if isinstance(booster, dict) else _booster_of(booster).get_score(fmap, importance_type)
    canvas = Canvas(ax, xlim=xlim, ylim=ylim, grid=grid)
    spell = (lambda score: values_format.format(v=score)) if show_values else None
    draw_importances(canvas, scores, max_num_features, spell, height=height, **kwargs)
    return canvas.finish(title, xlabel, ylabel)


def to_graphviz(
    booster: Any,
    fmap: Path = "",
    num_trees: int | None = None,
    rankdir: str | None = None,
    yes_color: str | None = None,
    no_color: str | None = None,
    condition_node_params: dict[str, Any] | None = None,
    leaf_node_params: dict[str, Any] | None = None,
    with_stats: bool = False,
    tree_idx: int = 0,
    **kwargs: Any,
) -> Any:
    """One tree as a `graphviz.Source`. `num_trees` is the old name of `tree_idx`; the rest is for dot."""
    import graphviz

    model = _booster_of(booster).model
    style = {
        "graph_attrs": given({"rankdir": rankdir}) | kwargs,
        "edge": given({"yes_color": yes_color, "no_color": no_color}),
        "condition_node_params": condition_node_params,
        "leaf_node_params": leaf_node_params,
    }
    trees = _dump.trees_of(model)
    root = trees[tree_idx if num_trees is None else num_trees]
    return graphviz.Source(_dump.as_dot(trees, root, _dump.names_in(fmap, model), with_stats, given(style)))


def plot_tree(
    booster: Any,
    fmap: Path = "",
    num_trees: int | None = None,
    rankdir: str | None = None,
    ax: Any = None,
    with_stats: bool = False,
    tree_idx: int = 0,
    **kwargs: Any,
) -> Any:
    """Draws what `to_graphviz` gives."""
    graph = to_graphviz(booster, fmap, num_trees, rankdir, with_stats=with_stats, tree_idx=tree_idx, **kwargs)
    return draw_graph(Canvas(ax), graph)
