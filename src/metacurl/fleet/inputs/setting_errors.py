"""Turning the errors of the TOML parser and of pydantic into one message for a person."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from metacurl.fleet.inputs.setting_types import BACKSLASH_ADVICE
from metacurl.words import advice, quote, suggestion

TAG = "kind"

# The first pattern found in the faulty line gives the advice.
_SYNTAX_ADVICE = {
    r'"[^"]*\\': BACKSLASH_ADVICE,
    r"[“”„‘’]": 'use straight quotes ("), not curly ones',
    r"^\s*```": "remove this line, which is not part of the settings",
    r"=\s*-?\d+,\d+\s*(#|$)": "write numbers with a decimal point and no thousands marks",
    r"=\s*(True|False|TRUE|FALSE)\b": "write true and false in lower case",
    r"=\s*(#|$)": "give the key a value, or remove the line",
    r"""=\s*[^\s"'\[{]""": 'put text in quotes, as in unit = "EUR/MWh"',
    r"": 'write each setting as key = "text" or key = number, under its [table]',
}


def explain_syntax(error: tomllib.TOMLDecodeError, text: str) -> str:
    """The place, the cause and the remedy, to follow the file's name."""
    cause = str(error).split(" (at ")[0]
    lines = text.rstrip("\n").split("\n")
    found = re.search(r"at line (\d+)", str(error))
    number = min(int(found[1]), len(lines)) if found else len(lines)
    line = lines[number - 1]
    if re.search("overwrite|twice|Duplicate", cause):
        remedy = "this key or table is given twice, so remove one"
    else:
        remedy = next(hint for pattern, hint in _SYNTAX_ADVICE.items() if re.search(pattern, line))
    return f"line {number}: {quote(line)} is not valid TOML ({cause}): {remedy}."


def explain_validation(error: ValidationError, settings: Mapping[str, Any]) -> str:
    """The first fault, after the key path that leads to it."""
    faults = error.errors(include_url=False)
    # A plain union reports a fault for each of its members; the deepest is the one meant.
    top = faults[0]["loc"][:1]
    fault = max(
        (fault for fault in faults if fault["loc"][:1] == top),
        key=lambda fault: len(_keys(fault["loc"], settings)),
    )
    keys = _keys(fault["loc"], settings)
    if fault["type"] == "missing":
        keys.append(fault["loc"][-1])
    value = fault["input"]
    place = _key_path(keys, is_table=isinstance(value, Mapping) and fault["type"] != "missing")
    if isinstance(value, str | int | float):
        place += f" = {quote(value) if isinstance(value, str) else str(value).lower()}"
    return f"{place}: {_cause(fault)}.".removeprefix(": ")


def _keys(location: Sequence[str | int], settings: Any) -> list[str | int]:
    """The parts of pydantic's location that the user wrote; the rest name members of unions."""
    keys = []
    for part in location:
        in_table = isinstance(settings, Mapping) and part in settings
        in_list = isinstance(settings, list | tuple) and part in range(len(settings))
        if in_table or in_list:
            keys.append(part)
            settings = settings[part]
    return keys


def _key_path(keys: Sequence[str | int], *, is_table: bool) -> str:
    """Keys as the file shows them, such as `[price] unit` or `[[devices]] #2 power_kw`."""
    words = [f"#{key + 1}" if isinstance(key, int) else key for key in keys]
    if len(keys) > 1 and isinstance(keys[1], int):
        words[0] = f"[[{words[0]}]]" if is_table or len(keys) > 2 else words[0]
    elif len(keys) > 1 or (keys and is_table):
        words[0] = f"[{words[0]}]"
    return " ".join(words)


def _cause(fault: Mapping[str, Any]) -> str:
    context, value = fault.get("ctx", {}), fault["input"]
    choices = re.findall("'(.*?)'", context.get("expected_tags") or str(context.get("expected")))
    match fault["type"]:
        case "missing":
            return "this is missing; add it"
        case "value_error":
            return str(context["error"]).rstrip(".")
        case "union_tag_not_found" if isinstance(value, Mapping):
            for key in value:
                if near := suggestion(str(key), [TAG]):
                    return f"unknown key {quote(key)}{near}"
            return f"the key {quote(TAG)} is missing; add it"
        case "union_tag_invalid":
            return f"unknown {TAG} {quote(context['tag'])}{advice(context['tag'], choices)}"
        case "literal_error":
            return f"this is not known{advice(str(value), choices)}"
        case "list_type" | "tuple_type" if isinstance(value, Mapping):
            return f"this is a list of tables; write [[{fault['loc'][-1]}]], with double brackets"
        case "list_type" | "tuple_type":
            return "this should be a list, in square brackets"
        case "model_type" | "model_attributes_type" | "dict_type" | "union_tag_not_found":
            return "this should be one table of keys, under a [heading] in single brackets"
    return fault["msg"].replace("Input should", "this should")
