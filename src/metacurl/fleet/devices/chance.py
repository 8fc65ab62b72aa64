"""Random draws keyed by seed, device and time, so that no device's draw depends on another's."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from metacurl.model.links import scramble
from metacurl.model.validation import Floats

ONCE = -1  # the time of a draw that is made once for each device


def device_keys(ids: pd.Index, seed: int) -> NDArray[np.uint64]:
    hashes = pd.util.hash_array(ids.to_numpy(object), categorize=False)
    return scramble(hashes ^ scramble(np.array([seed + 1], np.uint64)))


def uniform(keys: NDArray[np.uint64], seconds: int) -> Floats:
    """A number in [0, 1) for each device."""
    moment = np.uint64(seconds * 0x9E3779B97F4A7C15 % 2**64)
    return (scramble(keys + moment) >> np.uint64(11)) / 2.0**53
