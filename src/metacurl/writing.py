"""Replacing a file whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from metacurl.errors import InputError, reason


@contextmanager
def replacing(path: str | os.PathLike[str], draft_name: str | None = None) -> Iterator[BinaryIO]:
    """A stream to a draft, which takes the place and permissions of `path` if the block ends well.

    The draft's name is a new one, unless the caller keeps other writers away and gives its own.
    """
    file = Path(path)
    draft = file.parent / f".{draft_name or uuid.uuid4().hex}.tmp"
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        with suppress(FileNotFoundError):
            draft.chmod(file.stat().st_mode)
        draft.replace(file)
    except OSError as error:
        raise InputError(
            f"{path}: cannot be written: {reason(error)}. It is as it was. Close it if it is open "
            "in another program, or choose a folder that can be written to and has room."
        ) from None
    finally:
        with suppress(OSError):
            draft.unlink()
    _sync_folder(file.parent)


def write_text(text: str, path: str | os.PathLike[str]) -> None:
    with replacing(path) as stream:
        stream.write(text.encode(errors="replace"))


def _sync_folder(folder: Path) -> None:
    """Make the rename survive a power cut, on systems that let a folder be opened."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
