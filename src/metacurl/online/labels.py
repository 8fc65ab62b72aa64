"""Context labels. The empty label and None both mean that there is none."""

import numpy as np

from metacurl.errors import InputError
from metacurl.online.state import ArrayState

MOST_LABELS = 12


def as_label(context: object) -> str | None:
    """Whole numbers and truth values, such as a weekday's, stand for their spelling."""
    if context is not None and not isinstance(context, str | int | np.integer | np.bool_):
        raise InputError(f"context must be a label such as 'weekend', not {context!r}")
    return None if context is None else str(context) or None


class Labels(ArrayState):
    """Gives each label a place. When all are taken, the label unseen for longest loses its own."""

    state = ("names", "last_seen")

    def __init__(self) -> None:
        self.names: list[str] = []
        self.last_seen = np.zeros(MOST_LABELS, np.int64)

    @property
    def latest(self) -> int | None:
        return int(self.last_seen.argmax()) if self.names else None

    def place(self, label: str | None) -> int | None:
        return self.names.index(label) if label in self.names else None

    def visit(self, label: str) -> int:
        place = self.names.index(label) if label in self.names else int(self.last_seen.argmin())
        self.names = [*self.names[:place], label, *self.names[place + 1 :]]
        self.last_seen = np.where(
            np.arange(MOST_LABELS) == place, self.last_seen.max() + 1, self.last_seen
        )
        return place
