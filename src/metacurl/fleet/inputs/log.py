"""The record of rows that were dropped or repaired."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from metacurl.words import counted

Action = Literal["dropped", "repaired"]

_LINES_SHOWN = 5


@dataclass(frozen=True)
class LogEntry:
    """The rows of one file that were dropped, or repaired, for one reason."""

    file: str
    action: Action
    reason: str
    count: int
    lines: tuple[int, ...] = field(repr=False)

    def __str__(self) -> str:
        lines = ", ".join(map(str, self.lines[:_LINES_SHOWN]))
        if self.count > _LINES_SHOWN:
            lines += ", ..."
        rows, noun = counted(self.count, "row"), "line" if self.count == 1 else "lines"
        return f"{Path(self.file).name}: {self.action} {rows} ({noun} {lines}): {self.reason}"


@dataclass
class InputLog:
    """Everything that the readers dropped or repaired, in the order in which they did it."""

    entries: list[LogEntry] = field(default_factory=list)

    def add(self, file: object, action: Action, reason: str, lines: Iterable[int]) -> None:
        """Record these lines of a file. No lines make no entry."""
        numbers = tuple(np.sort(np.fromiter(lines, np.int64)).tolist())
        if numbers:
            self.entries.append(LogEntry(str(file), action, reason, len(numbers), numbers))

    def to_frame(self) -> pd.DataFrame:
        """One row for each line recorded: `file`, `line`, `action` and `reason`."""
        rows = [(entry.file, entry.lines, entry.action, entry.reason) for entry in self.entries]
        frame = pd.DataFrame(rows, columns=["file", "line", "action", "reason"])
        return frame.explode("line", ignore_index=True).astype({"line": "int64"})
