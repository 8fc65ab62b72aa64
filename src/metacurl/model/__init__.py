"""Models, their validation, and the three compiled sweeps."""

from metacurl.model.dynamics import Dynamics
from metacurl.model.episodes import (
    Episodes,
    counts_from_noise,
    counts_from_transitions,
    sample_episodes,
)
from metacurl.model.mdp import MDP, BestResponse
from metacurl.model.moves import ANY_NOISE, Moves

__all__ = [
    "ANY_NOISE",
    "MDP",
    "BestResponse",
    "Dynamics",
    "Episodes",
    "Moves",
    "counts_from_noise",
    "counts_from_transitions",
    "sample_episodes",
]
