"""SHAP values in the form that the shap package plots."""

from typing import Any

import numpy as np

from ._arrays import Array, is_sparse, to_host
from ._core import Kind, Schema
from ._model import Model, load
from ._table import Table


def _feature_values(table: Table, schema: Schema) -> Array:
    """What the trees saw: the features in the model's order, with codes for levels and NaN for missing."""
    matrix = table.encode(schema, warn_of_unseen=False)
    if not is_sparse(matrix):
        return to_host(matrix).astype(np.float64)
    entries = matrix.tocoo()
    values = np.full(matrix.shape, table.absent_under(schema), np.float64)
    values[entries.row, entries.col] = entries.data
    return values


def _with_levels(values: Array, schema: Schema) -> tuple[Array, Array]:
    """The values to plot and those to print. A missing level gets the code -1, as a tick cannot be at NaN."""
    plotted, printed = values.copy(), values.astype(object)
    for place, feature in enumerate(schema.types):
        if feature.kind is Kind.category:
            codes = plotted[:, place] = np.nan_to_num(values[:, place], nan=-1).astype(np.intp)
            printed[:, place] = np.array([*feature.levels, "(missing)"], object)[codes]
    return plotted, printed


def _output_names(model: Model) -> list[str]:
    schema = model._core.schema
    return schema.targets or schema.classes or model.params["quantile"].split(",")


def explain(model: Any, x: Any, *, offset: Any = None) -> Any:
    """Returns the SHAP values of some rows as a `shap.Explanation`, which shap's plots take.

    A row's values and its base value add up to its margin. A model with several outputs, such as one for
    three classes, gives a last axis for them, as in `explanation[:, :, "setosa"]`. It needs the shap package.

    Args:
        model: a `Model`, or anything that `load` takes, such as a fitted estimator.
        x: the rows, in any table that `Dataset` takes.
        offset: as for `Model.predict`. It becomes part of the base values.
    """
    import shap

    model = model if isinstance(model, Model) else load(model)
    table, schema = Table(x), model._core.schema
    values = np.moveaxis(to_host(model._predict(table, "shap", offset)), -1, 1)
    features = _feature_values(table, schema)
    plotted, printed = _with_levels(features, schema) if schema.has_categories else (features, None)
    return shap.Explanation(
        values[:, :-1],
        base_values=values[:, -1],
        data=plotted,
        display_data=printed,
        feature_names=model.feature_names,
        output_names=_output_names(model) if values.ndim > 2 else None,
    )
