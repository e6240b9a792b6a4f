import enum
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from ._arrays import Array
from ._opening import PoolSpec
from ._session import Order
from ._watcher import Watcher

__version__: str

_Value: TypeAlias = bool | int | float | str | list[str]
_Values: TypeAlias = Sequence[tuple[str, _Value]]
_Progress: TypeAlias = Callable[[float], None] | None
_Range: TypeAlias = tuple[float, float, float | None, bool]
# The failure, whether it was stopped, rounds run, best round, scores, the scores of each round, models.
_Outcome: TypeAlias = tuple[str, bool, int, int, Array, Array, list[Model]]
# The number, state, point, failure, rounds run, best round, scores.
_Record: TypeAlias = tuple[int, str, list[_Value], str, int, int, Array]

class InputError(ValueError):
    code: str
    option: str

class Config:
    values: list[tuple[str, _Value]]
    objective: str
    rounds: int
    early_stopping: int
    metrics: list[tuple[str, bool]]
    wants_classes: bool
    classes: int
    quiet: bool
    placement: list[int]
    def __init__(self, values: _Values, /) -> None: ...

class Kind(enum.Enum):
    number = 0
    category = 1
    time = 2

class FeatureType:
    kind: Kind
    levels: list[str]
    ordered: bool
    def __init__(self, kind: Kind, levels: Sequence[str], /) -> None: ...

class Schema:
    features: list[str]
    named_features: bool
    absent_is_missing: bool
    label: str
    classes: list[str]
    types: list[FeatureType]
    offset: str
    def __init__(self, other: Schema = ..., /) -> None: ...

class Features:
    def __init__(self, dense: Any, /) -> None: ...
    @staticmethod
    def sparse(columns: int, starts: Array, indexes: Array, values: Array, absent: float, /) -> Features: ...

class Rows:
    def __init__(
        self,
        features: Features | None,
        labels: Array,
        weights: Array | None,
        offsets: Array | None,
        queries: Array | None,
        /,
    ) -> None: ...

class Output(enum.Enum):
    values = 0
    margins = 1
    classes = 2
    leaves = 3
    shap = 4

class Model:
    schema: Schema
    params: list[tuple[str, _Value]]
    rounds: int
    outputs: int
    @staticmethod
    def from_json(text: str, /) -> Model: ...
    @staticmethod
    def load(path: bytes, /) -> Model: ...
    @staticmethod
    def constant(config: Config, schema: Schema, margins: Sequence[float], /) -> Model: ...
    def to_json(self) -> str: ...
    def save(self, path: bytes, /) -> None: ...
    def export(self, path: bytes, for_xgboost: bool, /) -> list[str]: ...
    def slice(self, first: int, end: int, /) -> Model: ...
    def without_base(self) -> Model: ...
    def with_objective(self, config: Config, /) -> Model: ...
    def with_schema(self, schema: Schema, /) -> Model: ...
    def leaf_numbers(self) -> list[list[int]]: ...
    def importance(self) -> Array: ...
    def predict(self, x: Features, output: Output, offsets: Array | None, config: Config, /) -> Array: ...
    def predict_on_gpu(self, x: Any, output: Output, results: Any, has_offsets: bool, /) -> None: ...

class Space:
    first_point: list[_Value]
    def __init__(
        self, fixed: _Values, axes: Sequence[tuple[str, list[_Value], _Range | None]], /
    ) -> None: ...

class Pool:
    def __init__(self, spec: PoolSpec, /) -> None: ...
    def evaluate(self, orders: list[Order], progress: _Progress, /) -> list[_Outcome]: ...
    def sweep(
        self,
        space: Space,
        options: _Values,
        watcher: Watcher,
        after_trial: Callable[[_Record], bool],
        progress: _Progress,
        /,
    ) -> tuple[list[_Record], int]: ...
    def select(
        self, config: Config, features: int, step: int, fewest: int, watcher: Watcher, progress: _Progress, /
    ) -> tuple[list[tuple[int, int, Array]], int, list[int]]: ...
    def status(self) -> tuple[str, int, int, int, int, int, int, list[str]]: ...
    def roles(self) -> Array: ...

def canonical_name(name: str, /) -> str: ...
def canonical_level(text: str, /) -> str: ...
def canonical_number(value: float, /) -> str: ...
def order_levels(counts: Sequence[tuple[str, int]], known: Sequence[str], /) -> tuple[list[str], bool]: ...
def find_levels(feature: FeatureType, levels: Sequence[str], /) -> list[int | None]: ...
def order_classes(names: Sequence[str], /) -> list[str]: ...
def find_classes(classes: Sequence[str], names: Sequence[str], /) -> list[int | None]: ...
def count_class_indexes(labels: Array, /) -> int: ...
def score(rows: Rows, schema: Schema, config: Config, local_rows: bool, margins: Array, /) -> list[float]: ...
def values_from(config: Config, margins: Array, /) -> Array: ...
def rank_and_size() -> tuple[int, int]: ...
def gather_text(mine: str, /) -> list[str]: ...
def leave_processes(failed: bool, /) -> None: ...
def release_devices() -> None: ...
def has_gpu() -> bool: ...
