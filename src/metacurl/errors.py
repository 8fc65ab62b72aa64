"""The errors that users are meant to see."""

from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """Bad input. The message names the place and the cause, and nothing has been changed."""


class MissingExtraError(ImportError):
    """An optional dependency is not installed. The message names the extra that brings it."""


def reason(error: Exception) -> str:
    """The system's words for a failure, without its number and path."""
    return getattr(error, "strerror", None) or str(error)


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"this needs the '{extra}' extra, which is not installed: "
            f'run  pip install ".[{extra}]"  in your copy of metacurl'
        ) from error
