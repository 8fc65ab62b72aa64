"""Settings that are checked when they are made, from a TOML file or from Python."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from metacurl.errors import InputError
from metacurl.fleet.inputs.files import decode, read_bytes
from metacurl.fleet.inputs.setting_errors import TAG, explain_syntax, explain_validation
from metacurl.fleet.inputs.setting_types import fold_choice
from metacurl.words import advice, quote


class Settings(BaseModel):
    """A frozen table of settings. Unknown keys, NaN and infinity are refused."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    if not TYPE_CHECKING:  # type checkers keep the signature that they derive from the fields

        def __init__(self, /, **settings: Any) -> None:
            try:
                super().__init__(**settings)
            except ValidationError as error:
                cause = explain_validation(error, settings)
                raise InputError(f"{type(self).__name__}: {cause}") from None

        # Without this mark pydantic builds nested tables through __init__, and loses the context.
        __init__.__pydantic_base_init__ = True

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, settings: Any) -> Any:
        """Report a misspelt key as such, ahead of the missing key that it causes."""
        if not isinstance(settings, Mapping):
            return settings
        fields = {field.alias or name: field for name, field in cls.model_fields.items()}
        for key, value in settings.items():
            if key not in fields:
                raise ValueError(f"unknown key {quote(key)}{advice(str(key), fields)}")
            kinds = (fields[key].annotation, *get_args(fields[key].annotation))
            if isinstance(value, bool) and bool not in kinds:
                raise ValueError(f"{key} cannot be true or false; give it a value or remove it")
        return settings


S = TypeVar("S", bound=Settings)


def load_settings(source: str | os.PathLike[str] | Mapping[str, Any], model: type[S]) -> S:
    """Check a TOML file, or a mapping with the same keys, against `model`.

    Relative paths start from the file's folder, or for a mapping from the working directory.
    """
    if isinstance(source, Mapping):
        name, folder, settings = "settings", Path(), source
    else:
        name, folder, settings = str(source), Path(source).parent, _read_toml(Path(source))
    settings = _fold_tags(settings)
    try:
        return model.model_validate(settings, context={"folder": folder})
    except ValidationError as error:
        raise InputError(f"{name}: {explain_validation(error, settings)}") from None


def _read_toml(path: Path) -> dict[str, Any]:
    text = decode(read_bytes(path), path)
    # Text copied from a web page has no-break spaces around its keys.
    text = re.sub(r"""(?m)^[^"'\n]+""", lambda start: start[0].replace("\xa0", " "), text)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}, {explain_syntax(error, text)}") from None


def _fold_tags(settings: Any) -> Any:
    """Let `kind` have any letter case: pydantic allows no validator on a union's tag."""
    if isinstance(settings, Mapping):
        return {
            key: fold_choice(value) if key == TAG else _fold_tags(value)
            for key, value in settings.items()
        }
    return [_fold_tags(item) for item in settings] if isinstance(settings, list) else settings
