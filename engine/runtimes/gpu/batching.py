"""Gathers the tiles that threads bring at about the same time into batches. It has no thread of its own."""

from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from threading import Lock
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Batcher(Generic[Item, Result]):
    """Whichever caller finds it idle runs the waiting items of its own kind, ``size`` at most.

    If ``run`` raises ``too_large``, the size is halved for good.
    """

    def __init__(
        self, run: Callable[[Sequence[Item]], Sequence[Result]], size: int, too_large: type[Exception]
    ) -> None:
        self._run, self.size, self._too_large = run, size, too_large
        self._waiting: list[tuple[Hashable, Item, Future[Result]]] = []
        self._list_lock, self._turn = Lock(), Lock()

    def __call__(self, kind: Hashable, item: Item) -> Result:
        answer: Future[Result] = Future()
        with self._list_lock:
            self._waiting.append((kind, item, answer))
        while not answer.done():
            with self._turn:
                if not answer.done():
                    self._run_some(kind)
        return answer.result()

    def _run_some(self, kind: Hashable) -> None:
        with self._list_lock:
            batch = [each for each in self._waiting if each[0] == kind][: self.size]
        try:
            for (*_, answer), result in zip(batch, self._run([item for _, item, _ in batch]), strict=True):
                answer.set_result(result)
        except Exception as error:
            if isinstance(error, self._too_large) and len(batch) > 1:
                self.size = len(batch) // 2
                return
            for *_, answer in batch:
                answer.set_exception(error)
        with self._list_lock:
            self._waiting = [each for each in self._waiting if not each[2].done()]
