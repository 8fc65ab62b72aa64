"""Models from Gymnasium's tabular environments."""

from typing import Any

import numpy as np
from scipy import sparse

from metacurl.errors import InputError
from metacurl.model import MDP
from metacurl.model import validation as check
from metacurl.objectives import Linear, Objective


def from_gymnasium(env: Any, horizon: int) -> tuple[MDP, Objective]:
    """The MDP of an environment that has a transition table `P`, and minus its return.

    The start is `initial_state_distrib`. States keep their numbers, and termination is absorbing
    with no further reward. Where an episode can both end and go on in the same state, one more
    state, the last, holds the episodes that have ended.
    """
    world = getattr(env, "unwrapped", env)
    if not (hasattr(world, "P") and hasattr(world, "initial_state_distrib")):
        raise InputError(
            f"{type(world).__name__} has no transition table: from_gymnasium needs `P` and "
            "`initial_state_distrib`, as FrozenLake, CliffWalking and Taxi have"
        )
    states, actions = len(world.P), len(world.P[0])
    rows = [(x, a, *move) for x in range(states) for a in range(actions) for move in world.P[x][a]]
    state, action, chance, successor, reward, ended = check.as_finite(rows, "P").T
    state, action, ended = state.astype(int), action.astype(int), ended > 0
    successor = check.as_indices(successor, "the next state in P", states)
    initial = check.as_initial(world.initial_state_distrib, states)

    running = _running(initial > 0, state[~ended & (chance > 0)], successor[~ended & (chance > 0)])
    ends = ended & running[state] & (chance > 0)
    final = np.isin(np.arange(states), successor[ends]) & ~running
    clashes = ends & running[successor]
    size = states + int(clashes.any())
    successor = np.where(final[state], state, np.where(clashes, states, successor))
    pair = state * actions + action
    cost = np.bincount(pair, -chance * reward * ~final[state], size * actions)
    extra = np.arange(states * actions, size * actions)
    entries = np.append(chance, np.ones(len(extra)))
    places = np.append(pair, extra), np.append(successor, extra // actions)
    kernel = sparse.csr_array((entries, places), (size * actions, size))
    mdp = MDP.from_kernel(kernel, horizon, np.pad(initial, (0, size - states)))
    return mdp, Linear(cost.reshape(size, actions))


def _running(start: Any, sources: Any, targets: Any) -> Any:
    """The states in which an episode can be while it has not ended."""
    reached = start.copy()
    while not reached[targets[reached[sources]]].all():
        reached[targets[reached[sources]]] = True
    return reached
