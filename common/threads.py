"""One pool of threads for frames, clusters and views alike, so that nesting them never crowds the cores."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache, partial
from typing import Any, TypeVar

import cv2

from prism.common.errors import PrismError

MAX_THREADS = 8  # unless more are asked for: each holds a frame or a window

Item = TypeVar("Item")
Result = TypeVar("Result")

_this_thread = threading.local()


def thread_count() -> int:
    """$PRISM_THREADS, or else the cores that this process may use."""
    asked = os.environ.get("PRISM_THREADS") or str(min(_cores(), MAX_THREADS))
    if not (asked.isdecimal() and int(asked)):
        raise PrismError(f"PRISM_THREADS must be a whole number from 1, not {asked!r}")
    return int(asked)


def ordered_map(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None
) -> Iterator[Result]:
    """Like ``map``, on the pool. Given ``threads``, it reads no further ahead than so many need."""
    size = thread_count()
    if 1 in (size, threads) or (isinstance(items, Sized) and len(items) == 1):
        yield from map(work, items)
        return
    pending: deque[_Task] = deque()
    try:
        for item in items:
            pending.append(_Task(partial(work, item), _pool(size)))
            if threads and len(pending) > threads:
                yield _first_result(pending)
        while pending:
            yield _first_result(pending)
    finally:
        wait([task for task in pending if not task.claim()])


def at_once(*calls: Callable[[], Any]) -> list[Any]:
    """The results of calls that do not depend on each other."""
    return list(ordered_map(lambda call: call(), calls))


class _Task(Future[Any]):
    """A call that is made once, by the first thread to claim it."""

    def __init__(self, call: Callable[[], Any], pool: ThreadPoolExecutor) -> None:
        super().__init__()
        self._unclaimed = {"call": call}
        try:
            pool.submit(self.run)
        except RuntimeError:  # pools close when the main thread ends, and a user's thread may outlive it
            self.run()

    def claim(self) -> Callable[[], Any] | None:
        return self._unclaimed.pop("call", None)

    def run(self) -> None:
        if call := self.claim():
            try:
                self.set_result(call())
            except BaseException as error:
                self.set_exception(error)


def _first_result(pending: deque[_Task]) -> Any:
    # A thread of the pool works while it waits, or all of them might wait for tasks that none is free to run.
    if getattr(_this_thread, "in_pool", False):
        for task in pending:
            if pending[0].done():
                break
            task.run()
    return pending.popleft().result()


@cache
def _pool(size: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(size, "prism", initializer=lambda: setattr(_this_thread, "in_pool", True))


_cores = cache(cv2.getNumberOfCPUs)  # unlike os.cpu_count, it heeds affinity and a container's quota

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child has none of the threads
