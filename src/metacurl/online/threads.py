"""Threads over experts. The sweeps release the GIL, and each expert's work is its own."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from metacurl.model.machine import share_cores, thread_count
from metacurl.model.space import Space

Item = TypeVar("Item")
Result = TypeVar("Result")
PAIRS_FOR_THREADS = 50_000  # N * X * A; below it, most of the time is spent holding the GIL


def for_each(work: Callable[[Item], Result], items: Iterable[Item], space: Space) -> list[Result]:
    """[work(item) for item in items], on threads if the model is large enough to gain."""
    items = list(items)
    threads = min(thread_count(), len(items))
    if threads < 2 or space.horizon * space.states * space.actions < PAIRS_FOR_THREADS:
        return [work(item) for item in items]
    with ThreadPoolExecutor(threads, initializer=share_cores, initargs=(threads,)) as pool:
        return list(pool.map(work, items))
