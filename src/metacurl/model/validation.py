"""Turning callers' values into checked arrays. Every error names the index at fault."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from metacurl.errors import InputError

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]
Shape: TypeAlias = tuple[int, int, int]  # steps, states, actions

SUM_TOLERANCE = 1e-5  # leaves room for long rows of float32


def first_true(mask: NDArray[Any]) -> int | None:
    """The flat index of the first entry that is true, if there is one."""
    return int(mask.argmax()) if mask.any() else None


def refuse_where(bad: Any, values: Any, name: str, cause: str) -> None:
    """Raise for the first entry of `values` that is `bad`."""
    if bad.any():
        index = np.unravel_index(np.argmax(bad), np.shape(bad))
        place = f"[{', '.join(map(str, index))}]" if index else ""
        raise InputError(f"{name}{place} {cause.format(values[index])}")


def as_numbers(values: ArrayLike, name: str) -> NDArray[Any]:
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"{name} is not a rectangular array: {error}") from None
    if array.dtype.kind not in "biuf":
        raise InputError(
            f"{name} must hold real numbers, not {type(values).__name__} of {array.dtype}"
        )
    return array


def as_finite(values: ArrayLike, name: str) -> Floats:
    """Finite float64 values. The result may be the caller's own array: do not write to it."""
    array = as_numbers(values, name).astype(np.float64, copy=False)
    refuse_where(~np.isfinite(array), array, name, "is {}, but must be a finite number")
    return array


def as_nonnegative(values: ArrayLike, name: str) -> Floats:
    array = as_finite(values, name)
    refuse_where(array < 0, array, name, "is {}, but must not be negative")
    return array


def as_positive(value: float, name: str) -> float:
    number = as_finite(value, name)
    if number.ndim or number <= 0:
        raise InputError(f"{name} must be a number above 0, not {value}")
    return float(number)


def as_size(value: object, name: str) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < 1:
        raise InputError(f"{name} must be a whole number of at least 1, not {value!r}")
    return int(value)


def as_indices(values: ArrayLike, name: str, count: int, lowest: int = 0) -> Ints:
    array = as_numbers(values, name)
    if array.dtype.kind == "f":
        refuse_where(array != np.floor(array), array, name, "is {}, but must be a whole number")
    outside = (array < lowest) | (array >= count)
    refuse_where(outside, array, name, f"is {{}}, out of the range {lowest} to {count - 1}")
    return array.astype(np.int64, copy=False)


def require_shape(array: NDArray[Any], name: str, **shapes: tuple[int, ...]) -> None:
    """Accept any of the shapes, each named by the letters of its axes, such as NE=(40, 5)."""
    if array.shape not in shapes.values():
        wanted = " or ".join(f"[{', '.join(axes)}] = {shape}" for axes, shape in shapes.items())
        raise InputError(f"{name} has shape {array.shape}, but must be {wanted}")


def require_unit_sums(sums: Any, name: str) -> None:
    refuse_where(abs(sums - 1) > SUM_TOLERANCE, sums, name, "sums to {}, but must sum to 1")


def normalised(probabilities: Floats, name: str) -> Floats:
    """A copy whose last axis, already close to summing to 1, does so in float64."""
    sums = probabilities.sum(axis=-1)
    require_unit_sums(sums, name)
    return probabilities / sums[..., None]


def as_initial(initial: ArrayLike, states: int) -> Floats:
    """A law over states, from a law or from one state's index."""
    given = as_numbers(initial, "initial")
    if given.ndim == 0:
        return frozen(np.eye(1, states, int(as_indices(given, "initial", states)))[0])
    require_shape(given, "initial", X=(states,))
    return frozen(normalised(as_nonnegative(given, "initial"), "initial"))


def as_allowed(allowed: ArrayLike | None, shape: Shape) -> Bools:
    if allowed is None:
        return frozen(np.ones(shape[1:], bool))
    mask = as_numbers(allowed, "allowed")
    require_shape(mask, "allowed", XA=shape[1:], NXA=shape)
    refuse_where((mask != 0) & (mask != 1), mask, "allowed", "is {}, but must be True or False")
    refuse_where(~mask.any(axis=-1), mask, "allowed", "is all False: this state has no action")
    return frozen(mask.astype(bool))


def as_horizon(horizon: int | None, tables: int | None, name: str) -> int:
    """The number of steps, from the argument or from a table that has one entry for each."""
    steps = as_size(tables if horizon is None else horizon, "horizon")
    if tables not in (None, steps):
        raise InputError(f"{name} has {tables} steps on its first axis, but horizon is {steps}")
    return steps


def require_broadcast(given: tuple[int, ...], shape: Shape, name: str) -> None:
    sizes = zip(given[::-1], shape[::-1], strict=False)
    if len(given) > 3 or any(size not in (1, full) for size, full in sizes):
        raise InputError(
            f"{name} has shape {given}, which does not broadcast to [N, X, A] = {shape}"
        )


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array
