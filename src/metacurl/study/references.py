"""Users' own functions, named as `module:name`, and how they reach the workers."""

import importlib.util
import re
import sys
from collections.abc import Callable
from inspect import signature
from pathlib import Path
from types import ModuleType
from typing import Any, TypedDict

from metacurl.errors import InputError
from metacurl.study.batch import fingerprint

_IMPORT = re.compile(r"^\s*(?:import|from)\s.*", re.MULTILINE)


class Reference(TypedDict):
    """A function, with the source of its module, so that a worker needs no copy of the file."""

    module: str
    name: str
    file: str
    source: str
    folder: str
    neighbours: str  # a digest of the user's other modules that this one imports


def find(text: str) -> Reference:
    """Look up `module:name`, first in the current folder."""
    module, _, name = text.rpartition(":")
    module, folder = module.removesuffix(".py"), str(Path.cwd())
    _search_in(folder)
    try:
        spec = importlib.util.find_spec(module)
    except (ImportError, ValueError):
        spec = None
    if spec is None or not (spec.origin or "").endswith(".py"):
        raise InputError(
            f"{text}: there is no module {module!r} in {folder}, nor one installed. "
            "Run this from the folder of your file, and name it as in my_file:my_function"
        )
    file = str(spec.origin)
    source = importlib.util.decode_source(Path(file).read_bytes())
    neighbours = fingerprint(sorted(_neighbours(Path(file), source, Path(folder))))
    return Reference(
        module=module, name=name, file=file, source=source, folder=folder, neighbours=neighbours
    )


def _neighbours(file: Path, source: str, folder: Path) -> set[Path]:
    """The Python files in the folder, or beside `file`, that a chain of imports may lead to."""
    found: set[Path] = set()
    unread = [source]
    while unread:
        for word in set(re.findall(r"\w+", " ".join(_IMPORT.findall(unread.pop())))):
            for home in (folder, file.parent):
                for path in {*home.glob(f"{word}.py"), *home.glob(f"{word}/*.py")} - found:
                    found.add(path)
                    unread.append(path.read_text("utf-8", "replace"))
    return found


def call(reference: Reference, *arguments: Any, **settings: Any) -> Any:
    """Call the function. A fault in its module or its signature is an `InputError`."""
    function, place = _load(reference), f"{reference['module']}:{reference['name']}"
    try:
        signature(function).bind(*arguments, **settings)
    except TypeError:
        wanted = ", ".join([*(type(each).__name__.lower() for each in arguments), *settings])
        raise InputError(f"{place} must take ({wanted}), not {signature(function)}") from None
    try:
        return function(*arguments, **settings)
    except InputError as error:
        raise InputError(f"{place}: {error}") from error


def _load(reference: Reference) -> Callable[..., Any]:
    """Run the source that was sent, since a long-lived worker may have imported an older one."""
    _search_in(reference["folder"])
    name, file = reference["module"], reference["file"]
    module = ModuleType(name)
    module.__file__ = file
    module.__package__ = name if Path(file).stem == "__init__" else name.rpartition(".")[0]
    borrowed = sys.modules.setdefault(name, module) is module  # dataclasses look themselves up
    try:
        exec(compile(reference["source"], file, "exec"), vars(module))
    except (SyntaxError, ImportError, InputError) as error:
        raise InputError(f"{file}: cannot be imported: {error}") from error
    finally:
        if borrowed:
            sys.modules.pop(name, None)
    function = getattr(module, reference["name"], None)
    if not callable(function):
        raise InputError(f"{file}: there is no function {reference['name']!r} in it")
    return function


def _search_in(folder: str) -> None:
    if folder not in sys.path:
        sys.path.insert(0, folder)
    importlib.invalidate_caches()
