"""Migrations of stored state from format 1. Parts call them, since exports carry no format."""

from collections.abc import Mapping

import numpy as np

from metacurl.online.state import Arrays, nested, within

_NEW_EXPERTS = {"doubted forecast", "plain forecast"}


def tracker_state(arrays: Arrays, new_revision: Arrays) -> Arrays:
    """Format 1 has no revision."""
    return arrays if within("revision", arrays) else arrays | nested("revision", new_revision)


def outlook_state(arrays: Arrays, biases: int) -> Arrays:
    """Format 1 has no record of the forecast's biases, which are the regression's last features."""
    if "biases" in arrays:
        return arrays
    return arrays | {
        "biases": np.zeros((biases, arrays["history"].shape[1])),
        "moments": np.pad(arrays["moments"], [(0, 0), (0, 0), (0, biases), (0, biases)]),
    }


def expert_prior(stored: Mapping[str, float], default: Mapping[str, float]) -> Mapping[str, float]:
    """The default prior of format 1 names fewer experts."""
    was_default = (
        stored.items() <= default.items() and default.keys() - stored.keys() <= _NEW_EXPERTS
    )
    return default if was_default else stored
