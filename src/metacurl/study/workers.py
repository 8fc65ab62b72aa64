"""Calling one function on many jobs: in this process, on the local cores, or on Dask."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
from contextlib import contextmanager
from types import ModuleType
from typing import Any, TypeAlias

from metacurl.errors import InputError, import_extra
from metacurl.model.machine import core_count

Task: TypeAlias = Callable[..., Any]
Jobs: TypeAlias = Mapping[int, Mapping[str, Any]]
Results: TypeAlias = Generator[tuple[int, Any]]

# The jobs already fill the cores. One thread also fixes the order in which BLAS adds.
_ONE_THREAD = dict.fromkeys(
    ("METACURL_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1"
)
_CONNECT_SECONDS = 10
_DIED = (
    "a worker died, perhaps for lack of memory. Run the same command again, with fewer workers "
    "if you can: what has finished is kept"
)


def in_this_process(function: Task, jobs: Jobs) -> Results:
    for index, job in jobs.items():
        yield index, function(**job)


def on_local_cores(function: Task, jobs: Jobs, workers: int | None) -> Results:
    others = set(multiprocessing.active_children())
    context = multiprocessing.get_context("spawn")
    size = min(workers or core_count(), len(jobs))
    with ProcessPoolExecutor(size, context, _follow_parent) as pool:
        try:
            with _clean_start(keep_main=getattr(function, "__module__", "") == "__main__"):
                futures = {pool.submit(function, **job): index for index, job in jobs.items()}
            for future in as_completed(futures):
                yield futures[future], future.result()
        except BrokenExecutor:
            raise ChildProcessError(_DIED) from None
        except BaseException:
            # Leaving the pool would otherwise wait for every job that is still queued.
            for process in set(multiprocessing.active_children()) - others:
                process.terminate()
            raise


def on_cluster(function: Task, jobs: Jobs, address: str) -> Results:
    """Dask runs the job of a worker that dies again, on another."""
    distributed = import_extra("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address!r}: {error}") from None
    with client:
        futures = {
            client.submit(_on_one_thread, function, _Opaque(job), pure=False): index
            for index, job in jobs.items()
        }
        try:
            for future in distributed.as_completed(futures, loop=client.loop):
                yield futures[future], future.result()
        except distributed.KilledWorker:
            raise ChildProcessError(_DIED) from None


class _Opaque:
    """Keeps Dask from reading a job's lists and strings as parts of its own graph."""

    def __init__(self, job: Mapping[str, Any]) -> None:
        self.job = job


def _on_one_thread(function: Task, arguments: _Opaque) -> Any:
    os.environ.setdefault("METACURL_THREADS", "1")
    return function(**arguments.job)


@contextmanager
def _clean_start(keep_main: bool) -> Iterator[None]:
    """Start workers on one thread, and spare them the caller's script, which may have no guard."""
    before, main = {name: os.environ.get(name) for name in _ONE_THREAD}, sys.modules["__main__"]
    os.environ.update(_ONE_THREAD)
    sys.modules["__main__"] = main if keep_main else ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
