"""What the sweeps need from the machine: compilation and threads."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

# Fused multiply-add is the only liberty taken, so that infinities and NaN keep their meaning.
# Without the runtime there is no allocation and no reference counting in the loops.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}, "_nrt": False}
_MOST_THREADS = 8

inlined = numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)


def compiled(function: Callable[..., Any], nogil: bool = True) -> Callable[..., Any]:
    """Compile on first use, and keep the result on disk wherever Numba can write."""
    options = _OPTIONS | {"nogil": nogil}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # neither the install nor the home folder is writable
        return numba.njit(**options)(function)


brief = partial(compiled, nogil=False)  # for calls that take less time than handing over the GIL


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    return builder.gep(array.data, [args[1]])


@intrinsic
def _increment(_: Any, counters: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args)
        return builder.atomic_rmw("add", address, ir.IntType(64)(1), "acq_rel")

    return types.int64(counters, types.int64), generate


@intrinsic
def _load(_: Any, counters: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(_address(context, builder, signature, args), "acquire", 8)

    return types.int64(counters, types.int64), generate


_CLAIMED, _FINISHED = 0, 16  # on separate cache lines
_PATIENCE = 50_000
_yield_core = types.ExternalFunction(
    "SwitchToThread" if os.name == "nt" else "sched_yield", types.int32()
)


@inlined
def claim_task(progress: Any, steps: int, first: int, second: int, third: int) -> tuple[int, int]:
    """Take the next (step, task) and wait for what it depends on; step == steps at the end.

    Each step has `first` tasks that may run together, then `second`, then `third`. A thread
    waits only for tasks that others have begun, so one thread alone can always finish the sweep.
    """
    tasks = first + second + third
    ticket = min(_increment(progress, _CLAIMED), steps * tasks)
    step, task = ticket // tasks, ticket % tasks
    needed = ticket - task + (0 if task < first else first + second * (task >= first + second))
    spins = 0
    while _load(progress, _FINISHED) < needed:
        spins += 1
        if spins > _PATIENCE:  # the machine is busy, and the awaited thread may need this core
            _yield_core()
    return step, task


@inlined
def finish_task(progress: Any) -> None:
    _increment(progress, _FINISHED)


_sharing = threading.local()


def core_count() -> int:
    """The cores that this process may use."""
    return numba.config.NUMBA_NUM_THREADS


def thread_count() -> int:
    """METACURL_THREADS, or else the cores; or this thread's share."""
    chosen = os.environ.get("METACURL_THREADS", "")
    cores = int(chosen) if chosen.isdigit() else min(core_count(), _MOST_THREADS)
    return max(cores // getattr(_sharing, "among", 1), 1)


def share_cores(among: int) -> None:
    """Say that this thread is one of several that run sweeps."""
    _sharing.among = among


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, because threads do not survive a fork."""
    return ThreadPoolExecutor(_MOST_THREADS, thread_name_prefix="metacurl")


def run_tasks(sweep: Callable[..., None], threads: int, scratch: int, *arguments: Any) -> None:
    """Run a sweep written with `claim_task`, each thread with scratch memory of its own."""
    progress = np.zeros(_FINISHED + 1, np.int64)
    for _ in range(threads - 1):
        _pool(os.getpid()).submit(sweep, progress, np.empty(scratch), *arguments)
    sweep(progress, np.empty(scratch), *arguments)
