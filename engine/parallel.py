"""Work on several threads, in order and in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


@contextmanager
def thread_pool(threads: int) -> Iterator[Executor]:
    """On leaving, work that has not started is dropped."""
    pool = ThreadPoolExecutor(threads, "overflight")
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def map_ahead(
    pool: Executor,
    work: Callable[[Item], Result],
    items: Iterable[Item],
    ahead: int,
    weigh: Callable[[Result], bool] = lambda _: True,
) -> Iterator[Result]:
    """Like ``map``, with at most ``ahead`` results waiting. Those that do not ``weigh`` leave room for more work."""
    waiting: deque[Future[Result]] = deque()
    counted: set[Future[Result]] = set()
    for item in items:
        waiting.append(pool.submit(work, item))
        counted.add(waiting[-1])
        while True:
            while waiting and waiting[0].done():
                counted.discard(waiting[0])
                yield waiting.popleft().result()
            running = {each for each in counted if not each.done()}
            counted = running | {each for each in counted - running if each.exception() or weigh(each.result())}
            if len(counted) <= ahead:
                break
            if waiting[0] in running:
                wait(running, return_when=FIRST_COMPLETED)
    while waiting:
        yield waiting.popleft().result()
