"""Pauses the engine between rounds, so that a caller can take them one at a time."""

import threading
import weakref
from dataclasses import replace
from queue import SimpleQueue
from typing import Any

import numpy as np

from .. import _opening
from .._arrays import Array
from .._model import Model
from .._recipe import Recipe
from .._session import Order, Session
from .._warnings import input_error

# As `Watcher.after_round` takes them: the rounds of this run, the folds, the scores, each job's margins.
Report = tuple[int, list[int], Array, list[Array]]


class _Abandoned(Exception):
    pass


class _Line:
    """The engine's watcher, on a thread of its own. It passes every question on, and waits for the answer.

    It refers to none of the caller's objects, so that a booster which is dropped ends its run.
    """

    wants_rounds = True

    def __init__(self, session: Session, order: Order, wants_margins: bool) -> None:
        self.has_objective, self.wants_margins = order.watcher.has_objective, wants_margins
        self.questions: SimpleQueue[tuple[str, Any]] = SimpleQueue()
        self.answers: SimpleQueue[Any] = SimpleQueue()
        self.outcome: Any = RuntimeError("a fork's child cannot have the rounds that its parent is training")
        self._is_ending = self._has_rounds = False
        self._mark = threading.get_ident(), session.pool
        _opening.paused.append(self._mark)
        watcher: Any = self
        order = replace(order, watcher=watcher, recipe=Recipe(None))
        self._thread = threading.Thread(target=self._work, args=(session.pool, order), daemon=True)
        self._thread.start()

    def _work(self, pool: Any, order: Order) -> None:
        try:
            self.outcome = pool.evaluate([order], self._poll)[0]
        except BaseException as error:
            self.outcome = error
        _opening.paused.remove(self._mark)
        del self._mark
        self.questions.put(("end", None))

    def _poll(self, share_done: float, status: str) -> None:
        if self._is_ending and not self._has_rounds:  # or Ctrl-C would wait for the binning
            raise _Abandoned

    def _ask(self, kind: str, question: Any) -> Any:
        if self._is_ending:
            return None
        self.questions.put((kind, question))
        return self.answers.get()

    def differentiate(self, fold: int, margins: Array) -> Any:
        """Without an answer the round is grown on nothing and then cut off, which saves those before it."""
        answer = self._ask("objective", (fold, margins))
        return np.stack([np.zeros_like(margins), np.ones_like(margins)]) if answer is None else answer

    def after_round(self, *report: Any) -> tuple[bool, list[float]]:
        self._has_rounds = True
        return self._ask("round", report) is None, []

    def end(self) -> None:
        self._is_ending = True
        self.answers.put(None)
        if threading.current_thread() is not self._thread:  # the garbage collector runs on any
            self._thread.join()


class Relay:
    """One run of the engine. Its objective is called on the thread that asks for the next round."""

    def __init__(self, session: Session, order: Order, wants_margins: bool) -> None:
        self.order = order
        self._session = session
        self._line = _Line(session, order, wants_margins)
        self._is_paused = False
        self._finalizer = weakref.finalize(self, self._line.end)

    def next_round(self) -> Report | None:
        """None once the run has ended."""
        line = self._line
        if self._is_paused:
            line.answers.put(True)
        while (asked := line.questions.get())[0] == "objective":
            line.answers.put(self.order.watcher.differentiate(*asked[1]))
        self._is_paused = True
        report: Report | None = asked[1]
        return report

    def end(self) -> list[Model]:
        """Gives each job's model, which may have a round more than were reported."""
        self._line.end()
        self._finalizer.detach()
        outcome = self._line.outcome
        if isinstance(outcome, _Abandoned):
            return []
        if isinstance(outcome, BaseException):
            raise outcome
        self._session.pass_on_messages()
        if outcome[0][0]:
            raise input_error(*outcome[0])
        return [self._session.model_of(each) for each in outcome[-1]]
