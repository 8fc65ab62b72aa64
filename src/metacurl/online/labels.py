"""Context labels. The empty label and None both mean that there is none."""

import numpy as np

from metacurl.errors import InputError

MOST_LABELS = 16  # beyond it, the one unseen for longest is forgotten, so memory stays bounded


def as_label(context: object) -> str | None:
    """Whole numbers and truth values, such as a weekday's, stand for their spelling."""
    if context is not None and not isinstance(context, str | int | np.integer | np.bool_):
        raise InputError(f"context must be a label such as 'weekend', not {context!r}")
    return None if context is None else str(context) or None
