"""The rivals' plots. They need matplotlib, and those of trees need Graphviz."""

import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any


def _pair(name: str, value: Any) -> Any:
    if value is not None and (not isinstance(value, tuple) or len(value) != 2):
        raise TypeError(f"{name} must be a tuple of 2 elements, not {value!r}")
    return value


def as_text(text: str) -> str:
    """matplotlib would take what stands between two dollar signs for a formula."""
    return text.replace("$", r"\$")


@dataclass
class Canvas:
    """The arguments that all plots share."""

    ax: Any = None
    figsize: Any = None
    dpi: Any = None
    xlim: Any = None
    ylim: Any = None
    grid: bool = False

    def axes(self) -> Any:
        for name in ("figsize", "xlim", "ylim"):
            _pair(name, getattr(self, name))
        if self.ax is None:
            from matplotlib import pyplot

            self.ax = pyplot.subplots(figsize=self.figsize, dpi=self.dpi)[1]
        return self.ax

    def finish(self, title: str | None, xlabel: str | None, ylabel: str | None) -> Any:
        own = {"title": title, "xlabel": xlabel, "ylabel": ylabel, "xlim": self.xlim, "ylim": self.ylim}
        self.ax.set(**{name: value for name, value in own.items() if value is not None})
        self.ax.grid(self.grid)
        return self.ax


def draw_importances(
    canvas: Canvas,
    scores: Mapping[str, float],
    most: int | None,
    spell: Callable[[float], str] | None,
    **bar_style: Any,
) -> None:
    """The largest is at the top."""
    if not scores:
        raise ValueError("there is no importance to plot, since the trees split on no feature")
    ranked = sorted(scores.items(), key=lambda each: each[1])[-most if most and most > 0 else 0 :]
    names, values = zip(*ranked, strict=True)
    ax = canvas.axes()
    bars = ax.barh(range(len(values)), values, align="center", **bar_style)
    if spell is not None:
        ax.bar_label(bars, [spell(value) for value in values], padding=2)
    ax.set_yticks(range(len(names)), [as_text(name) for name in names])
    ax.set(xlim=(0, 1.15 * max(values) or 1), ylim=(-1, len(values)))


def draw_curves(canvas: Canvas, curves: Mapping[str, Sequence[float]]) -> None:
    ax = canvas.axes()
    lines = [ax.plot(values, label=as_text(name))[0] for name, values in curves.items()]
    ax.legend(lines, [as_text(name) for name in curves])  # or a name that starts with _ is left out


def draw_graph(canvas: Canvas, graph: Any) -> Any:
    from matplotlib.image import imread

    ax = canvas.axes()
    ax.imshow(imread(io.BytesIO(graph.pipe(format="png"))))
    ax.set_axis_off()
    return ax
