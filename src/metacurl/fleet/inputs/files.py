"""Finding files, and turning them into bytes and text."""

import gzip
import io
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from charset_normalizer import from_bytes

from metacurl.errors import InputError
from metacurl.words import suggestion

MAX_BYTES = 2 * 2**30


def find_files(patterns: Sequence[Path]) -> list[Path]:
    """The files that the paths and globs name, each once."""
    try:
        paths = list(dict.fromkeys(path for pattern in patterns for path in _matches(pattern)))
        size = sum(path.stat().st_size for path in paths)
    except OSError as error:
        raise _unreadable(error.filename, error) from None
    check_size(patterns[0], size)
    return paths


def _matches(pattern: Path) -> Iterator[Path]:
    if pattern.exists() or not set("*?") & set(str(pattern)):
        yield pattern
        return
    # Brackets are common in folder names, so only * and ? are wildcards.
    below_root = str(pattern.relative_to(pattern.anchor)).replace("[", "[[]")
    try:
        found = sorted(Path(pattern.anchor).glob(below_root))
    except ValueError:  # such as **.csv
        found = []
    # Office leaves lock files such as ~$prices.xlsx beside the files that are open.
    files = [path for path in found if path.is_file() and not path.name.startswith(("~$", "."))]
    if not files:
        raise InputError(f"{pattern}: no file matches this pattern. Correct the path.")
    yield from files


def read_bytes(path: Path) -> bytes:
    """The file's content, unpacked if it is gzipped."""
    try:
        check_size(path, path.stat().st_size)
        content = path.read_bytes()
        if content.startswith(b"\x1f\x8b"):
            content = _unpack(path, content)
    except (OSError, EOFError, zlib.error) as error:
        raise _unreadable(path, error) from None
    return content


def _unpack(path: Path, packed: bytes) -> bytes:
    unpacked = io.BytesIO()
    with gzip.open(io.BytesIO(packed)) as stream:
        while block := stream.read(2**24):
            unpacked.write(block)
            check_size(path, unpacked.tell())
    return unpacked.getvalue()


def decode(content: bytes, name: object) -> str:
    """The text of a file, with \\n as its only line end."""
    # Tables and short files look like mess to the detector, which then prefers mojibake to valid
    # UTF-8. So it gets only the encodings that spreadsheets write, and almost no text to judge:
    # the whole file must still decode.
    match = from_bytes(
        content,
        cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=float("inf"),
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise InputError(f"{name}: this is not text in a known encoding. Save it as UTF-8.")
    text = str(match).replace("\0", "").replace("\ufeff", "")
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return text


def check_size(name: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{name}: this is more than the limit of {MAX_BYTES / 2**30:g} GiB for one table. "
            "Leave out old rows or unused columns."
        )


def _unreadable(name: str | Path, error: Exception) -> InputError:
    path = Path(name)
    if isinstance(error, FileNotFoundError):
        near = suggestion(path.name, (other.name for other in path.parent.glob("*")))
        return InputError(f"{path}: there is no such file{near}. Correct the path.")
    if isinstance(error, IsADirectoryError):
        return InputError(f"{path}: this is a folder. Name a file in it.")
    if isinstance(error, OSError) and error.strerror:
        return InputError(f"{path}: cannot be read: {error.strerror}. Check the path and access.")
    return InputError(f"{path}: the gzip file is damaged or cut short ({error}). Copy it again.")
