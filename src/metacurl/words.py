"""Comparing what people type, and quoting it back in messages."""

import difflib
import re
import unicodedata
from collections.abc import Collection, Iterable
from itertools import islice


def fold(text: str) -> str:
    """The text without differences of case, width or spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def squeeze(text: str) -> str:
    """Like `fold`, and "Plug in", "plug_in" and "PlugIn" are the same."""
    return re.sub(r"[\s_-]", "", fold(text))


def one_line(text: object) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in str(text))


def quote(text: object) -> str:
    """The text in quotes, short and on one line."""
    shown = one_line(str(text)[:200]).strip()
    return f'"{shown}"' if len(shown) <= 70 else f'"{shown[:67]}..."'


def listing(names: Iterable[object], limit: int = 20) -> str:
    shown = [quote(name) for name in islice(names, limit + 1)]
    return ", ".join(shown if len(shown) <= limit else [*shown[:limit], "..."])


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def suggestion(typed: str, choices: Iterable[str]) -> str:
    """A remark that names the nearest choice, or nothing if none is near."""
    known = {squeeze(choice): choice for choice in choices}
    word = squeeze(typed)
    near = difflib.get_close_matches(word, known, n=1, cutoff=0.7)
    near += [name for name in known if min(len(word), len(name)) > 2 and word in name]
    return f" (did you mean {quote(known[near[0]])}?)" if near else ""


def advice(typed: str, choices: Collection[str]) -> str:
    """What follows the refusal of a name: the nearest choice, if any is near, and all of them."""
    return f"{suggestion(typed, choices)}; choose from {listing(choices, 40)}"
