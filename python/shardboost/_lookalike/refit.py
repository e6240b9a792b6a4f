"""New leaf values for the same splits, from other rows."""

from collections.abc import Sequence

import numpy as np

from .. import _core
from .._arrays import Array, as_offsets, to_host
from .._core import InputError
from .._dataset import Dataset
from .._model import Model
from .booster import encoded_labels


def with_start_in_first_round(model: Model) -> Model:
    core = model._core
    leaves = [np.add(core.leaves(output), start).tolist() for output, start in enumerate(core.base_margins)]
    return model._with(core.with_leaves(0, leaves).without_base())


def refit(
    model: Model, data: Dataset, weights: Array, config: _core.Config, rates: Sequence[float], kept: float
) -> Model:
    """Each leaf keeps that share of its value. The rest is Newton's step at its round's rate."""
    labels, params, core = encoded_labels(model, data), dict(config.values), model._core
    if not np.isfinite(labels).all() or not ((weights >= 0) & np.isfinite(weights)).all():
        raise InputError("refit needs finite labels, and finite weights of 0 or more")
    alpha, penalty, limit = (
        float(str(params[name])) for name in ("reg_alpha", "reg_lambda", "max_delta_step")
    )
    margins = np.tile(core.base_margins, (len(data), 1))
    if data._offset is not None:
        margins += as_offsets(data._offset, len(data), core.outputs)
    ends, numbers = to_host(model._predict(data._table, "leaf")), core.leaf_numbers()
    trees = []
    for tree in range(len(numbers)):
        if tree % core.trees_per_round == 0:
            derivatives = _core.derivatives(config, labels, margins) * weights[:, None]
        old, output, leaf = (
            np.array(core.leaves(tree)),
            tree % core.outputs,
            np.take(numbers[tree], ends[:, tree]),
        )
        gradient, hessian = (np.bincount(leaf, each[:, output], len(old)) for each in derivatives)
        step = -np.sign(gradient) * np.maximum(np.abs(gradient) - alpha, 0) / (hessian + penalty + 1e-15)
        step = step.clip(-limit, limit) if limit > 0 else step
        new = kept * old + (1 - kept) * rates[tree // core.trees_per_round] * step
        margins[:, output] += new[leaf]
        trees.append(new.tolist())
    return model._with(core.with_leaves(0, trees))
