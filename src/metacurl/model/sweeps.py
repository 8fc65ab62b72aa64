"""The three sweeps: forward flow, mirror step and best response.

They trust their arguments, and use the inner layout. `MDP` has the checked forms.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from metacurl.model.layout import Flow, Layer, fill, outer
from metacurl.model.loops import BLOCK, backward_loop, forward_loop
from metacurl.model.machine import run_tasks, thread_count
from metacurl.model.validation import Floats, Ints

if TYPE_CHECKING:
    from metacurl.model.mdp import MDP

_LAYERS = 6  # always this many, so that one compiled loop serves every cost
_NO_LAYER = Layer(np.empty((1, 0, 1, 1)), np.empty((1, 0)))
_NO_POLICY, _NO_CHOICES = np.empty((0, 1, 1)), np.empty((0, 1), np.int64)
_WORK_FOR_A_THREAD = 12_000  # links and pairs in a step; below it, waiting outweighs sharing


def _threads(mdp: "MDP") -> int:
    useful = (mdp.links.most_links + mdp.states * mdp.actions) // _WORK_FOR_A_THREAD
    return min(useful, thread_count()) if useful > 1 else 1


def forward(mdp: "MDP", policy: Floats, out: Flow | None = None) -> Flow:
    """The occupancy of a policy [N or 1, A, X]."""
    flow, links = out or Flow.empty(mdp.shape), mdp.links
    state_mass = np.zeros(mdp.states + 1)
    state_mass[:-1] = mdp.initial
    run_tasks(
        forward_loop, _threads(mdp), 0, links.pairs_to_rows[:], links.rows_to_states[:],
        mdp.weights, policy.reshape(len(policy), -1), state_mass, np.zeros(links.rows + 1), *flow,
    )  # fmt: skip
    return flow


def _backward(mdp: "MDP", cost: Sequence[Layer], policy: Floats, choices: Ints) -> Floats:
    layers, links = [*mdp.forbidden, *cost], mdp.links
    if len(layers) > _LAYERS:
        layers[_LAYERS - 1 :] = [
            Layer.of(outer(fill(layers[_LAYERS - 1 :], mdp.shape)), mdp.states)
        ]
    tables, factors = zip(*layers, *[_NO_LAYER] * (_LAYERS - len(layers)), strict=True)
    values = np.empty((mdp.horizon, mdp.states))
    run_tasks(
        backward_loop, _threads(mdp), (mdp.actions + 1) * min(BLOCK, mdp.states),
        links.states_to_rows[:], links.row_of_pair, mdp.weights, tables, factors,
        np.zeros(mdp.states + 1), np.zeros(links.rows + 1), values, policy, choices,
    )  # fmt: skip
    return values


def mirror(mdp: "MDP", cost: Sequence[Layer], out: Floats) -> Floats:
    """Write the policy proportional to exp(-Q) into `out`, and return the soft values [N, X].

    A prior policy enters as one more layer of the cost: see `prior_layer` and `uniform_prior`.
    """
    return _backward(mdp, cost, out, _NO_CHOICES)


def best_response(mdp: "MDP", cost: Sequence[Layer]) -> tuple[Ints, Floats]:
    """The best actions and the least costs to go, each [N, X]."""
    choices = np.zeros((mdp.horizon, mdp.states), np.int64)
    return choices, _backward(mdp, cost, _NO_POLICY, choices)


def prior_layer(policy: Floats, power: float = 1.0, floor: float = 0.0) -> Layer:
    """The cost -power * log(policy), which makes a mirror step start from policy ** power."""
    with np.errstate(divide="ignore"):
        logarithm = np.log(np.maximum(policy, floor) if floor else policy)
    return Layer(logarithm[:, None], np.full((1, 1), -power))


def uniform_prior(mdp: "MDP") -> list[Layer]:
    """The uniform policy as a prior. It matters only where states differ in their choices."""
    if not mdp.forbidden:
        return []
    return [Layer.of(np.log(np.sum(mdp.allowed, axis=-1, keepdims=True)), mdp.states)]
