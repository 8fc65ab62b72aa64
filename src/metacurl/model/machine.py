"""What the sweeps need from the machine: compilation, vector arithmetic and threads."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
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


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, and keep the result on disk wherever Numba can write."""
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # neither the install nor the home folder is writable
        return numba.njit(**_OPTIONS)(function)


@intrinsic
def _bits(_: Any, value: Any) -> Any:
    return types.int64(types.float64), lambda c, b, s, args: b.bitcast(args[0], ir.IntType(64))


@intrinsic
def _from_bits(_: Any, bits: Any) -> Any:
    return types.float64(types.int64), lambda c, b, s, args: b.bitcast(args[0], ir.DoubleType())


_LN2_HIGH, _LN2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in the low bits
_ROOT_HALF_BITS = int(np.float64(np.sqrt(0.5)).view(np.int64))
_EXP_SERIES = tuple(1 / np.cumprod(np.arange(1.0, 13.0))[::-1])
_LOG_SERIES = tuple(2 / np.arange(19.0, 0.0, -2.0))
NEGLIGIBLE_EXPONENT = -300.0  # keeps products of probabilities clear of slow subnormal numbers


@inlined
def exp(x: float) -> float:
    """exp(x) for x <= 0, without branches so that loops over it vectorise."""
    shifted = x * 1.4426950408889634 + _ROUNDER
    power = shifted - _ROUNDER
    rest = x - power * _LN2_HIGH - power * _LN2_LOW
    series = 0.0
    for coefficient in _EXP_SERIES:
        series = series * rest + coefficient
    result = (series * rest + 1.0) * _from_bits((_bits(shifted) + 1023) << 52)
    return 0.0 if x < NEGLIGIBLE_EXPONENT else result


@inlined
def log(x: float) -> float:
    """log(x) for a positive normal x, without branches so that loops over it vectorise."""
    power = (_bits(x) - _ROOT_HALF_BITS) >> 52
    mantissa = _from_bits(_bits(x) - (power << 52))
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    series = 0.0
    for coefficient in _LOG_SERIES:
        series = series * (ratio * ratio) + coefficient
    return power * _LN2_HIGH + (series * ratio + power * _LN2_LOW)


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


@inlined
def claim_task(progress: Any, steps: int, first: int, second: int) -> tuple[int, int]:
    """Take the next (step, task) and wait for what it depends on; step == steps at the end.

    Each step has `first` tasks that may run together, and then `second` more. A thread waits
    only for tasks that others have begun, so one thread alone can always finish the sweep.
    """
    ticket = min(_increment(progress, _CLAIMED), steps * (first + second))
    step = ticket // (first + second)
    task = ticket - step * (first + second)
    needed = ticket - task + (first if task >= first else 0)
    while _load(progress, _FINISHED) < needed:
        pass
    return step, task


@inlined
def finish_task(progress: Any) -> None:
    _increment(progress, _FINISHED)


def thread_count() -> int:
    """METACURL_THREADS, or else the cores that this process may use."""
    chosen = os.environ.get("METACURL_THREADS", "")
    if chosen.isdigit():
        return max(int(chosen), 1)
    return min(numba.config.NUMBA_NUM_THREADS, _MOST_THREADS)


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
