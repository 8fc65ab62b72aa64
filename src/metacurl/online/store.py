"""Files of named arrays: versioned, without pickle, written atomically, and checked on reading."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
import numpy as np
from numpy.typing import NDArray

from metacurl.errors import InputError, reason
from metacurl.online.state import Arrays, nested, within
from metacurl.writing import replacing

FORMAT = 2  # earlier ones are read too: see `upgrades`
LOCK_WAIT = 10.0  # seconds


@contextmanager
def locked(path: str | os.PathLike[str], wait: float | None = None) -> Iterator[None]:
    """Keep other processes and threads from `path`. The holder may take it again.

    The lock is the system's own, so it ends with the process that holds it.
    """
    file = Path(path).resolve()
    try:
        lock = filelock.FileLock(file.with_name(f".{file.name}.lock"), is_singleton=True)
        lock.acquire(LOCK_WAIT if wait is None else wait)
    except filelock.Timeout:
        raise InputError(f"{path} is in use by another run; try again when it ends") from None
    except (OSError, ValueError) as error:
        raise InputError(f"cannot write beside {path}: {reason(error)}") from None
    try:
        yield
    finally:
        lock.release()


def storable(arrays: Mapping[str, NDArray[Any]]) -> Arrays:
    """The arrays as a file will hold them."""
    content = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    for name, array in content.items():
        if array.dtype.hasobject:
            raise InputError(f"{name} holds Python objects, but only numbers and strings are saved")
    return content


def write_arrays(
    path: str | os.PathLike[str], arrays: Mapping[str, NDArray[Any]], *, kind: str
) -> None:
    """Replace `path` in one step: whatever happens, it holds the old arrays or the new ones."""
    content = storable(arrays)
    header = {"format": FORMAT, "kind": kind, "digest": _digest(content)}
    members: dict[str, Any] = header | nested("arrays", content)
    file = Path(path).resolve()
    # Under the lock one draft name will do, so what a killed run leaves is reused by the next.
    with locked(path), replacing(file, draft_name=file.name) as stream:
        np.savez(stream, **members)


def read_arrays(path: str | os.PathLike[str], *, kind: str) -> Arrays:
    """What `write_arrays` wrote. Any other file is refused, and left as it is."""
    damaged = InputError(
        f"{path} is cut short, damaged, or not a metacurl {kind} file; restore it from a backup"
    )
    try:
        stream = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"cannot read {path}: {reason(error)}") from None
    try:
        with stream, np.load(stream, allow_pickle=False) as archive:
            version = int(archive["format"])
            members = dict(archive) if 1 <= version <= FORMAT else {}
    except Exception as error:  # broken bytes reach zipfile, zlib and NumPy's header parser
        raise damaged from error
    if version > FORMAT:
        raise InputError(
            f"{path} has format {version}, from a newer metacurl; this one reads up to "
            f"format {FORMAT}. Upgrade metacurl"
        )
    arrays = within("arrays", members)
    if str(members.get("digest")) != _digest(arrays):
        raise damaged
    if str(members.get("kind")) != kind:
        raise InputError(f"{path} is a metacurl {members.get('kind')} file, not a {kind} file")
    return arrays


def _digest(arrays: Arrays) -> str:
    """Covers the list of members too, which the checksums of a zip file do not."""
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
