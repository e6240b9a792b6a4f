"""LightGBM's Booster."""

import json
import pathlib
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
from scipy.sparse import csr_matrix

from .. import _core
from .._arrays import Array, like, to_host
from .._core import InputError
from .._lookalike import files, saving
from .._lookalike.booster import RivalBooster, awaits_derivatives, encoded_labels, fixed_by
from .._lookalike.functions import judge_of, on_dataset, taking_flat_derivatives
from .._lookalike.lacking import Unsupported, refuse_given
from .._lookalike.params import above_zero, differs, listed
from .._lookalike.refit import refit, with_start_in_first_round
from .._lookalike.stepping import Stepper
from .._lookalike.trees import Trees, histogram_table
from .._model import Model, Path, load
from .._recipe import (
    Judge,
    Objective,
    Params,
    canonical,
    given,
    is_parameter,
    merged,
    take,
    threads_for,
    value_of,
)
from .._results import to_frame
from .._table import Table, column_names, is_frame
from .._training import as_model
from .._warnings import warn
from . import _dump
from ._dataset import Dataset, rows_in_file
from ._evaluations import Evaluations, as_tuples
from ._params import for_training, metrics_asked, plan
from ._text import names_of, params_in, to_text

# A loaded booster's parameters have LightGBM's defaults, some of which are refused here.
_FOR_LEAVES = (
    "learning_rate",
    "reg_lambda",
    "reg_alpha",
    "max_delta_step",
    "alpha",
    "scale_pos_weight",
    "balance_classes",
    "boost_from_average",
    "poisson_max_delta_step",
    "tweedie_variance_power",
)
_ANY_WIDTH = "predict_disable_shape_check"


def output_of(raw_score: bool, pred_leaf: bool, pred_contrib: bool) -> str:
    return "shap" if pred_contrib else "leaf" if pred_leaf else "margin" if raw_score else "value"


def in_lightgbms_form(values: Any, output: str, model: Model) -> Any:
    """It numbers a tree's leaves from 0, and puts the classes' SHAP values side by side."""
    if output == "leaf":
        leaves = to_host(values).copy()
        for column, numbers in zip(leaves.T, model._core.leaf_numbers(), strict=True):
            column[:] = np.take(numbers, column)
        return like(values, leaves)
    return values.reshape(values.shape[0], values.shape[1] * values.shape[2]) if values.ndim == 3 else values


def matches_by_name(data: Any, model: Model, validate_features: bool) -> bool:
    """LightGBM goes by position, unless it is to validate. Here all the names in another order match too."""
    if not (names := column_names(data)):
        return validate_features
    spellings = {spelled for name in names for spelled in (name, name.replace(" ", "_"))}
    found = spellings & set(model.feature_names)
    if validate_features or not found or len(found) == len(model.feature_names):
        return bool(validate_features or found)
    pairs = zip(names, model.feature_names, strict=False)
    if len(names) != len(model.feature_names) or any(a != b and a in found for a, b in pairs):
        return True  # which names the column that is missing
    warn("some columns have other names than in training, and are taken by their positions")
    return False


def check_prediction_options(options: dict[str, Any]) -> None:
    """Those for training have no effect, as in LightGBM."""
    if options.get("pred_early_stop"):
        warn("shardboost has no pred_early_stop; instead, all trees are used")
    for name, value in options.items():
        if name != _ANY_WIDTH and (not is_parameter(name) or canonical(name).startswith("predict_")):
            refuse_given("predict", **{name: value})


def objective_on_dataset(function: Callable[..., Any]) -> Objective:
    return taking_flat_derivatives(on_dataset(function), "F")


def judges_of(feval: Any) -> list[Judge]:
    return [judge_of(on_dataset(each)) for each in listed(feval)]


def params_for(params: Params | None, train_set: Dataset) -> dict[str, Any]:
    """The dataset's and these. The dataset takes a list of categorical features, if it has none."""
    if not isinstance(train_set, Dataset):
        raise TypeError(f"train_set must be a Dataset, not {type(train_set).__name__}")
    params = merged(for_training(train_set.params), for_training(params))
    categorical = take(params, "categorical_feature")
    if categorical is not None and train_set.categorical_feature == "auto":
        train_set.set_categorical_feature(categorical)
    if callable(objective := value_of(params, "objective")):
        return merged(params, {"objective": objective_on_dataset(objective)})
    return params


def shown(params: Params | None) -> dict[str, Any]:
    """Without functions, which a pickle could not hold."""
    return {name: "none" if callable(value) else value for name, value in given(params).items()}


def _has_split(model: Model) -> bool:
    return bool(model.feature_importance("split").any())


def without_idle_rounds(model: Model, first: int) -> Model:
    """LightGBM adds no trees once it finds no split, unless it has none."""
    end = model.rounds
    while model.params["boosting"] != "dart" and end > max(first, 1) and not _has_split(model[end - 1 : end]):
        end -= 1
    return model[:end]


class Booster(RivalBooster):
    """As lightgbm.Booster.

    Attributes:
        model: the shardboost `Model`.
    """

    __module__ = "shardboost.lightgbm"  # for pickles, which also hold the attributes by these names
    _train_data_name = "training"
    _rows: Callable[[], Sequence[Dataset]] | None = None  # of a refit, or a fold's with its held-out ones

    def __init__(
        self,
        params: dict[str, Any] | None = None,
        train_set: Dataset | None = None,
        model_file: Path | None = None,
        model_str: str | None = None,
        *,
        model: Model | None = None,
    ) -> None:
        self.best_iteration = 0
        self.best_score: dict[str, dict[str, float]] = {}
        self.params, self._model = shown(params), model
        if train_set is not None:
            self._stepper = Stepper(plan, params_for(params, train_set), train_set, {})
            self.params = shown(train_set.params) | self.params
        elif model_file is not None:
            self._adopt(load(model_file), pathlib.Path(model_file).read_text("utf-8", "replace"))
        elif model_str is not None:
            self._adopt(Model.from_json(model_str), model_str)
        elif model is not None:
            self.params = self.params or model.params
        else:
            raise TypeError("a Booster needs train_set, model_file or model_str")

    @classmethod
    def _of(cls, stepper: Stepper, job: int, params: Params) -> "Booster":
        booster = cls.__new__(cls)
        booster.best_iteration, booster.best_score, booster.params = 0, {}, shown(params)
        booster._stepper, booster._job = stepper, job
        own = (name for name, each in stepper.valid.items() if each is stepper.data)
        return booster.set_train_data_name(next(own, "training"))

    def _adopt(self, model: Model, text: str) -> None:
        self._model, self._stepper = model, None
        self.params = params_in(text) or self.params or model.params

    def model_from_string(self, model_str: str) -> "Booster":
        self._adopt(Model.from_json(model_str), model_str)
        return self

    def __getstate__(self) -> dict[str, Any]:
        """These keys are a stored format, which every later version reads."""
        left_out = ("_model", "_stepper", "_job", "_rows")
        state = {name: value for name, value in vars(self).items() if name not in left_out}
        return state | {"model": self.model}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._model = vars(self).pop("model")

    @property
    def _training(self) -> Stepper:
        if self._stepper is None:
            raise InputError(
                "this booster has no training set; give one, or train with keep_training_booster"
            )
        return self._stepper

    @property
    def train_set(self) -> Dataset:
        if self._rows is not None:
            return self._rows()[0]
        if self._stepper is None:
            raise AttributeError("this booster has no train_set; train with keep_training_booster")
        return cast(Dataset, self._stepper.data)

    def _valid(self) -> dict[str, Any]:
        if self._rows is not None:
            return dict(zip(["valid"], self._rows()[1:], strict=False))
        sets = self._stepper.valid if self._stepper else {}
        return {name: each for name, each in sets.items() if each is not self.train_set}

    valid_sets = property(lambda self: list(self._valid().values()))
    name_valid_sets = property(lambda self: list(self._valid()))

    def set_train_data_name(self, name: str) -> "Booster":
        self._train_data_name = name
        return self

    def add_valid(self, data: Dataset, name: str) -> "Booster":
        if not isinstance(data, Dataset):
            raise TypeError(f"a validation set must be a Dataset, not {type(data).__name__}")
        data._widen(self._training.data._table.width)
        self._training.change(valid=self._training.valid | {name: data})
        return self

    def free_dataset(self) -> "Booster":
        self._let_data_go()
        self._rows = None
        return self

    def reset_parameter(self, params: dict[str, Any]) -> "Booster":
        changes = {
            name: above_zero(value) if canonical(name) == "learning_rate" else value
            for name, value in for_training(params).items()
        }
        if self._stepper is not None and differs(self._stepper.params, changes):
            self._stepper.change(params=merged(self._stepper.params, changes))
        taken = set(map(canonical, changes))
        self.params = {
            name: value
            for name, value in self.params.items()
            if name in params or not is_parameter(name) or canonical(name) not in taken
        } | shown(params)
        return self

    def _own_params(self) -> dict[str, Any]:
        """To go on from the model with, where there is no training to have them from."""
        kept = {
            name: value
            for name, value in self.params.items()
            if is_parameter(name) and canonical(name) in (*_FOR_LEAVES, "metric", "eval_at")
        }
        return merged(fixed_by(self.model), for_training(kept))

    def update(self, train_set: Dataset | None = None, fobj: Callable[..., Any] | None = None) -> bool:
        """Adds a round. Returns True if it found no split."""
        if train_set is not None and self._stepper is None:
            params = merged(fixed_by(self.model), params_for(self.params, train_set))
            self._stepper, self._rows = Stepper(plan, params, train_set, {}, self.model), None
        stepper = self._training
        if train_set is not None and train_set is not stepper.data:
            params_for(None, train_set)
            stepper.change(data=train_set)
        if fobj is not None and stepper.plan.config.objective != "custom":
            custom = {"objective": awaits_derivatives, "metric": metrics_asked(stepper.params)}
            stepper.change(params=merged(stepper.params, custom))
        before = stepper.margins_of(stepper.data)
        stepper.update(fobj and objective_on_dataset(fobj))
        after = stepper.margins_of(stepper.data)
        # Where the margins of two rows have moved apart there was a split, and the run need not end.
        if before is not None and after is not None:
            counted = stepper.data._counted()
            moves = (after - before)[:, slice(None) if counted is None else counted]
            if (np.ptp(moves, axis=1) > 1e-12 * np.abs(after).max()).any():
                return False
        if _has_split(self.model[-1:]):
            return False
        self.model = without_idle_rounds(self.model, stepper.rounds - 1)
        return True

    def rollback_one_iter(self) -> "Booster":
        self.model = self.model[:-1]
        return self

    def eval(self, data: Dataset, name: str, feval: Any = None) -> Evaluations:
        if not isinstance(data, Dataset):
            raise TypeError(f"eval takes a Dataset, not {type(data).__name__}")
        data._widen(self.num_feature())
        own = self._stepper.plan if self._stepper else plan(self._own_params(), data)
        return as_tuples(self._score(own, data, name, judges_of(feval)))

    def eval_train(self, feval: Any = None) -> Evaluations:
        data = self.train_set if self._rows else cast(Dataset, self._training.data)
        return self.eval(data, self._train_data_name, feval)

    def eval_valid(self, feval: Any = None) -> Evaluations:
        return [each for name, data in self._valid().items() for each in self.eval(data, name, feval)]

    def refit(
        self,
        data: Any,
        label: Any,
        decay_rate: float = 0.9,
        reference: Dataset | None = None,
        weight: Any = None,
        group: Any = None,
        init_score: Any = None,
        feature_name: Any = "auto",
        categorical_feature: Any = "auto",
        dataset_params: dict[str, Any] | None = None,
        free_raw_data: bool = True,
        validate_features: bool = False,
        **kwargs: Any,
    ) -> "Booster":
        """A booster with the same splits, whose leaves keep `decay_rate` of their values."""
        check_prediction_options(kwargs)
        model = self.model
        if model.params["boosting"] == "rf":
            raise Unsupported("refit of a random forest is not supported by shardboost")
        if not 0 <= decay_rate <= 1:
            raise InputError(f"decay_rate must be from 0 to 1, not {decay_rate}")
        rows = Dataset(data, label, reference, weight, group, init_score, feature_name, params=dataset_params)
        rows._widen(self.num_feature())
        if not matches_by_name(data, model, validate_features):
            rows._table = rows._table.by_position()
        own = plan(self._own_params(), rows)
        weights = np.ones(len(rows)) if rows._weight is None else rows._weight
        if own.config.objective == "binary":
            by_class = np.multiply(
                value_of(own.recipe.params, "class_weight", 1),
                [1, float(value_of(own.recipe.params, "scale_pos_weight", 1))],
            )
            weights = weights * by_class[encoded_labels(model, rows).astype(np.intp)]
        # LightGBM's first round holds the starting margin, and is then not shrunk.
        rate = float(value_of(own.recipe.params, "learning_rate", 0.1))
        rates = [rate] * model.rounds
        if model.rounds and own.recipe.start != 0 and not model._core.schema.unnamed_offset:
            model, rates[0] = with_start_in_first_round(model), 1
        refitted = Booster(self.params, model=refit(model, rows, weights, own.config, rates, decay_rate))
        refitted._rows = lambda: [rows]
        return refitted

    def _rounds(self, start_iteration: int, num_iteration: int | None) -> slice:
        first = max(start_iteration, 0)
        count = num_iteration if num_iteration is not None else self.best_iteration if first == 0 else 0
        return slice(first, first + count if count > 0 else None)

    def predict(
        self,
        data: Any,
        start_iteration: int = 0,
        num_iteration: int | None = None,
        raw_score: bool = False,
        pred_leaf: bool = False,
        pred_contrib: bool = False,
        data_has_header: bool = False,
        validate_features: bool = False,
        **kwargs: Any,
    ) -> Any:
        check_prediction_options(kwargs)
        if isinstance(data, Dataset):
            raise TypeError("predict takes the rows themselves, not a Dataset")
        if files.is_path(data):
            data = rows_in_file(data, data_has_header, self.num_feature())
        if kwargs.get(_ANY_WIDTH) and not is_frame(data):
            data = files.with_width(csr_matrix(data), self.num_feature())
        output = output_of(raw_score, pred_leaf, pred_contrib)
        model, table = self._cut(start_iteration, num_iteration), Table(data)
        table = table if matches_by_name(data, model, validate_features) else table.by_position()
        threads = {"threads": threads_for(kwargs.get("num_threads", kwargs.get("n_jobs")))}
        return in_lightgbms_form(
            model._predict(table, output, None, threads, takes_offset=False), output, model
        )

    def _cut(self, start_iteration: int, num_iteration: int | None) -> Model:
        """In LightGBM the starting margins are part of the first round."""
        rounds = self._rounds(start_iteration, num_iteration)
        return self.model[rounds] if rounds.start == 0 else self.model[rounds]._without_base()

    def _as_saved(self) -> Model:
        return self._cut(0, None)

    def feature_importance(self, importance_type: str = "split", iteration: int | None = None) -> Array:
        return _importances(self.model[self._rounds(0, iteration)], importance_type)

    def save_model(
        self,
        filename: Path,
        num_iteration: int | None = None,
        start_iteration: int = 0,
        importance_type: str = "split",
    ) -> "Booster":
        """Writes a file that both LightGBM and shardboost load."""
        saving.write(filename, self.model_to_string(num_iteration, start_iteration, importance_type).encode())
        return self

    def model_to_string(
        self, num_iteration: int | None = None, start_iteration: int = 0, importance_type: str = "split"
    ) -> str:
        model = self._cut(start_iteration, num_iteration)
        return to_text(model, self.params, _importances(model, importance_type)).decode()

    def dump_model(
        self,
        num_iteration: int | None = None,
        start_iteration: int = 0,
        importance_type: str = "split",
        object_hook: Callable[[dict[str, Any]], Any] | None = None,
    ) -> Any:
        model = self._cut(start_iteration, num_iteration)
        dumped = _dump.dump(model, _importances(model, importance_type))
        return dumped if object_hook is None else json.loads(json.dumps(dumped), object_hook=object_hook)

    def trees_to_dataframe(self) -> Any:
        if self.current_iteration() == 0:
            raise InputError("this booster has no trees yet")
        return _dump.to_frame(self._as_saved())

    @property
    def pandas_categorical(self) -> Any:
        """The levels of each of the frame's categories, in the order of their codes in dumps and files."""
        return Trees(self._outline[:0]).frame_categories

    def get_split_value_histogram(
        self, feature: int | str, bins: Any = None, xgboost_style: bool = False
    ) -> Any:
        names, types = self.feature_name(), self._outline._core.schema.types
        place = names.index(feature) if feature in names else -1 if isinstance(feature, str) else feature
        if types and 0 <= place < len(types) and types[place].kind is _core.Kind.category:
            raise InputError(f"{feature} is categorical, so its splits have no values to count")
        thresholds = Trees(self._as_saved()).thresholds_of(place)
        if xgboost_style:
            return to_frame(
                dict(zip(("SplitValue", "Count"), histogram_table(thresholds, bins).T, strict=True))
            )
        return np.histogram(thresholds, max(len(np.unique(thresholds)), 1) if bins is None else bins)

    def _leaves(self, tree_id: int) -> tuple[list[float], float]:
        """And the starting margin, if the tree is of the first round."""
        if not 0 <= tree_id < self.num_trees():
            raise InputError(f"there is no tree {tree_id} among {self.num_trees()}")
        core = self.model._core
        return core.leaves(tree_id), core.base_margins[tree_id] if tree_id < core.outputs else 0

    def get_leaf_output(self, tree_id: int, leaf_id: int) -> float:
        leaves, start = self._leaves(tree_id)
        return leaves[_leaf_among(leaves, leaf_id)] + start

    def set_leaf_output(self, tree_id: int, leaf_id: int, value: float) -> "Booster":
        leaves, start = self._leaves(tree_id)
        leaves[_leaf_among(leaves, leaf_id)] = value - start
        self.model = self.model._with(self.model._core.with_leaves(tree_id, [leaves]))
        return self

    def _bound(self, extreme: Callable[[list[float]], float]) -> float:
        return sum(extreme(leaves) + start for leaves, start in map(self._leaves, range(self.num_trees())))

    def lower_bound(self) -> float:
        return self._bound(min)

    def upper_bound(self) -> float:
        return self._bound(max)

    def shuffle_models(self, start_iteration: int = 0, end_iteration: int = -1) -> "Booster":
        """Into an order that depends on their number alone, and in which none keeps its place."""
        model, order = self.model, np.arange(self.current_iteration())
        chosen = order[max(start_iteration, 0) : end_iteration if end_iteration > 0 else None]
        cycle = np.random.default_rng(len(chosen)).permutation(chosen)
        order[cycle] = np.roll(cycle, 1)
        self.model = model._with(model._core.with_rounds(order.tolist()))
        return self

    def feature_name(self) -> Sequence[str]:
        return names_of(self._outline)

    def num_feature(self) -> int:
        return self._stepper.data._table.width if self._stepper else self.model._core.schema.width

    def current_iteration(self) -> int:
        return self._count_rounds()

    def num_model_per_iteration(self) -> int:
        return self._outline._core.trees_per_round

    def num_trees(self) -> int:
        return self.current_iteration() * self.num_model_per_iteration()


def _leaf_among(leaves: list[float], leaf_id: int) -> int:
    if not 0 <= leaf_id < len(leaves):
        raise InputError(f"there is no leaf {leaf_id} among that tree's {len(leaves)}")
    return leaf_id


def _importances(model: Model, importance_type: str) -> Array:
    if importance_type not in ("split", "gain"):
        raise InputError(f"importance_type must be split or gain, not {importance_type!r}")
    if importance_type == "gain":
        return model.feature_importance("gain")
    return model.feature_importance("split").astype(np.int32)


def initial_model(init_model: Any) -> Model | None:
    booster = getattr(init_model, "booster_", init_model)
    return booster.model if isinstance(booster, Booster) else as_model(init_model)
