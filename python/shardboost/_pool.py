"""A binned table that stays on the devices while a tuner proposes parameters."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NoReturn, overload

from ._core import InputError
from ._dataset import Dataset
from ._folds import resolve_folds
from ._opening import Setup
from ._recipe import Params, Recipe, merged
from ._results import Callback, Result, Results
from ._session import Session
from ._training import with_defaults_of


@dataclass(frozen=True)
class PoolStatus:
    """Where a pool runs, and what its first device holds.

    Attributes:
        device: the device's name.
        ranks: how many workers the pool has.
        shards: how many of them share one trial's rows.
        plans: how many times memory was planned, and so the table binned.
        planned_bytes: the memory that the plan takes.
        peak_bytes: the most that has been in use.
        allocations_after_start: how often memory was taken after the plan was made.
    """

    device: str = ""
    ranks: int = 0
    shards: int = 0
    plans: int = 0
    planned_bytes: int = 0
    peak_bytes: int = 0
    allocations_after_start: int = 0


class Pool:
    """Scores parameters on one dataset, which is binned once. Any number of threads may use it at a time.

    Args:
        data: the rows.
        folds: as for `cv`, by default 5. With None or `valid`, each trial trains on all rows.
        device: `auto`, `cpu`, `cuda` or `cuda:0,2`.
        memory: the most to take of each device, in bytes or as in "8GiB".
        valid: rows to score on, in place of folds.
        params: the parameters that all trials share; a trial's own override them.
        groups: each row's group, for a splitter that takes them.
        plan_for: the parameters of the largest trials to come, so that memory is planned once. A trial
            that needs more than was planned makes the pool plan and bin again.
        shards: how many devices share one trial's rows. By default trials are spread over the devices.
        threads: CPU threads per device.
        timeout: seconds to wait for another rank, or for another process's share of the GPU.
        collectives: what sums over GPUs: `nccl`, `host`, or by default the host only if NCCL cannot start.
    """

    def __init__(
        self,
        data: Dataset,
        folds: Any = ...,
        device: str | None = None,
        memory: int | str | None = None,
        *,
        valid: Dataset | None = None,
        params: Params | None = None,
        groups: Any = None,
        plan_for: Iterable[Params] = (),
        shards: int | Literal["auto"] | None = None,
        threads: int | None = None,
        timeout: float | None = None,
        collectives: Literal["auto", "nccl", "host"] | None = None,
    ) -> None:
        self._placement = {
            "device": device,
            "memory": memory,
            "shards": shards,
            "threads": threads,
            "timeout": timeout,
            "collectives": collectives,
        }
        self._params = with_defaults_of(data, params)
        self._data: Dataset | None = data
        self._valid = {} if valid is None else {"valid": valid}
        self._folds = resolve_folds(folds, data, groups, valid)
        self._expected = [self._recipe(each).configure() for each in plan_for]
        self._lock = threading.Lock()
        self._session: Session | None = None
        self._opened_for: Any = None

    def __enter__(self) -> "Pool":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a pool cannot be copied or sent to another process; share it among threads")

    def close(self) -> None:
        """Gives the memory back, as soon as the calls under way have ended. A `with` block calls it."""
        with self._lock:
            self._data = self._session = None
            self._valid = {}

    @property
    def status(self) -> PoolStatus:
        """The pool's `PoolStatus`, which is empty before the first trial and after `close`."""
        session = self._session
        return PoolStatus() if session is None else PoolStatus(*session.pool.status())

    @overload
    def evaluate(
        self,
        trials: Params,
        keep_models: bool = ...,
        *,
        callbacks: Sequence[Callback] = ...,
        curves: bool = ...,
        score: bool = ...,
        errors: Literal["raise", "record"] = ...,
        progress: bool | None = ...,
    ) -> Result: ...
    @overload
    def evaluate(
        self,
        trials: Sequence[Params],
        keep_models: bool = ...,
        *,
        callbacks: Sequence[Callback] = ...,
        curves: bool = ...,
        score: bool = ...,
        errors: Literal["raise", "record"] = ...,
        progress: bool | None = ...,
    ) -> Results: ...
    def evaluate(
        self,
        trials: Params | Sequence[Params],
        keep_models: bool = False,
        *,
        callbacks: Sequence[Callback] = (),
        curves: bool = False,
        score: bool = True,
        errors: Literal["raise", "record"] = "raise",
        progress: bool | None = None,
    ) -> Result | Results:
        """Trains and scores one set of parameters, or a batch side by side. Each scores as it would alone.

        An exception from a callback, or Ctrl-C, ends the call's trials and leaves the pool as it was.

        Args:
            trials: a dictionary of parameters, which gives a `Result`, or a list of them, for `Results`.
            keep_models: whether each result has a model per fold.
            callbacks: each is called with a `Round`, on this thread, and ends that trial by returning True.
            curves: whether to score every round, as callbacks and early stopping do anyway.
            score: False skips the scoring, for when only the models are wanted.
            errors: with "record", a trial that is too large or diverges has a `failure` and the score NaN.
        """
        if errors not in ("raise", "record"):
            raise InputError(f"errors must be raise or record, not {errors!r}")
        batch = [trials] if isinstance(trials, Mapping) else list(trials)
        recipes = [self._recipe(each) for each in batch]
        if not recipes:
            return Results()
        session = self._session_for(recipes)
        orders = [
            session.order(
                recipe, callbacks=callbacks, trial=place, keep_models=keep_models, score=score, curves=curves
            )
            for place, recipe in enumerate(recipes)
        ]
        results = session.run(orders, "evaluating", progress, raises=errors == "raise")
        for result, params in zip(results, batch, strict=True):
            result.params = dict(params)
        return results[0] if isinstance(trials, Mapping) else results

    def _recipe(self, trial: Params) -> Recipe:
        return Recipe(merged(self._params, trial, self._placement))

    def _session_for(self, recipes: list[Recipe]) -> Session:
        """The first trial opens it, since only an objective says whether the labels are classes."""
        configs = [recipe.configure() for recipe in recipes]
        needs = [
            (config.wants_classes, config.placement, recipe.options)
            for recipe, config in zip(recipes, configs, strict=True)
        ]
        with self._lock:
            if self._data is None:
                raise InputError("this pool is closed; open another")
            if self._session is None:
                setup = Setup(
                    "cv",
                    recipes[0],
                    configs[0],
                    self._folds,
                    is_pool=True,
                    expected=self._expected,
                    is_reused=True,
                )
                self._session, self._opened_for = Session(self._data, self._valid, setup), needs[0]
            if any(each != self._opened_for for each in needs):
                raise InputError(
                    "a pool's trials must agree in device, threads, memory, shards and timeout, and in "
                    "whether the labels are classes; open another pool for this one"
                )
            return self._session
