"""Starter fleets: a commented fleet file, with simulated inputs."""

import os
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path

import pandas as pd

from metacurl.csv_output import csv_chunks
from metacurl.errors import InputError
from metacurl.fleet.samples import simulate
from metacurl.words import advice, fold, quote
from metacurl.writing import write_text

_START, _DAYS = "2025-02-03", 71
_HISTORIES: dict[str, tuple[str, Callable[[str, int], pd.DataFrame]]] = {
    "ev": ("sessions.csv", simulate.sessions),
    "water-heater": ("draws.csv", simulate.draws),
    "servers": ("requests.csv", simulate.requests),
}


def init(kind: str, folder: str | os.PathLike[str]) -> Path:
    """Write a starter fleet of one kind, and return its fleet file.

    A file that is already there with other content is never overwritten.
    """
    kind, folder = fold(kind), Path(folder)
    if kind not in _HISTORIES:
        raise InputError(f"there is no kind {quote(kind)}{advice(kind, _HISTORIES)}")
    name, history = _HISTORIES[kind]
    parts = [
        files(__name__).joinpath(f"{part}.toml").read_text("utf-8") for part in (kind, "market")
    ]
    texts = {
        folder / "fleet.toml": "\n".join(parts),
        folder / "prices.csv": "".join(csv_chunks(simulate.prices(_START, _DAYS + 2))),
        folder / name: "".join(csv_chunks(history(_START, _DAYS))),
    }
    for path, text in texts.items():
        if path.exists() and path.read_bytes() != text.encode():
            raise InputError(f"{path} exists already. Choose another folder, or remove it.")
    for path, text in texts.items():
        write_text(text, path)
    return folder / "fleet.toml"
