"""State as named arrays: what lets a learner be saved, and a refused call be undone."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

Arrays: TypeAlias = dict[str, NDArray[Any]]


class Part(Protocol):
    """Anything that a learner is made of. `restore(export())` must change nothing."""

    def export(self) -> Arrays: ...

    def restore(self, arrays: Arrays) -> None: ...


class ArrayState:
    """Gives a part `export` and `restore`, for the attributes that it lists in `state`.

    Each is an array, a number, a string, a list of strings, or another part.
    """

    state: tuple[str, ...] = ()

    def export(self) -> Arrays:
        arrays: Arrays = {}
        for name in self.state:
            value = getattr(self, name)
            if hasattr(value, "export"):
                arrays |= nested(name, value.export())
            else:
                arrays[name] = np.asarray(value, str if isinstance(value, list) else None)
        return arrays

    def restore(self, arrays: Arrays) -> None:
        for name in self.state:
            value = getattr(self, name)
            if hasattr(value, "restore"):
                value.restore(within(name, arrays))
            elif isinstance(value, np.ndarray):
                setattr(self, name, np.array(arrays[name], order="C"))
            else:
                setattr(self, name, arrays[name].tolist())


def nested(prefix: str, arrays: Mapping[str, NDArray[Any]]) -> Arrays:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def within(prefix: str, arrays: Mapping[str, NDArray[Any]]) -> Arrays:
    """The inverse of `nested`."""
    head = f"{prefix}/"
    return {name[len(head) :]: array for name, array in arrays.items() if name.startswith(head)}


def enumerated(groups: Iterable[Arrays]) -> Arrays:
    """A list of groups of arrays, as one."""
    return {f"{i}/{name}": a for i, group in enumerate(groups) for name, a in group.items()}


def listed(arrays: Arrays, count: int) -> list[Arrays]:
    """The inverse of `enumerated`. Names that do not start with a number are passed over."""
    groups: list[Arrays] = [{} for _ in range(count)]
    for key, array in arrays.items():
        index, _, name = key.partition("/")
        if index.isdigit():
            groups[int(index)][name] = array
    return groups


def copied(arrays: Arrays) -> Arrays:
    return {name: np.array(array) for name, array in arrays.items()}


@contextmanager
def undone_on_error(part: Part) -> Iterator[None]:
    """If the block raises or is interrupted, restore a part whose `export` gives copies."""
    before = part.export()
    try:
        yield
    except BaseException:
        part.restore(before)
        raise
