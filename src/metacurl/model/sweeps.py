"""The three sweeps: forward flow, mirror step and best response.

They trust their arguments, and use the inner layout. `MDP` has the checked forms.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from metacurl.model.arithmetic import dot, log_of
from metacurl.model.layout import Flow, Layer, fill, outer
from metacurl.model.loops import BLOCK, backward_loop, forward_loop
from metacurl.model.machine import run_tasks, thread_count
from metacurl.model.validation import Floats, Ints
from metacurl.model.vectors import LANES

if TYPE_CHECKING:
    from metacurl.model.mdp import MDP

_LAYERS = 6  # always this many, so that one compiled loop serves every cost
_NO_LAYER = Layer(np.empty((1, 0, 1, 1)), np.empty((1, 0)))
_NO_POLICY, _NO_VALUES, _NO_CHOICES = np.empty((0, 1, 1)), np.empty((0, 1)), np.empty((0, 1), int)
_WORK_FOR_A_THREAD = 12_000  # links and pairs in a step; below it, waiting outweighs sharing


def _threads(mdp: "MDP") -> int:
    useful = (mdp.links.most_links + mdp.states * mdp.actions) // _WORK_FOR_A_THREAD
    return min(useful, thread_count()) if useful > 1 else 1


def forward(mdp: "MDP", policy: Floats, out: Flow | None = None) -> Flow:
    """The occupancy of a policy [N or 1, A, X]."""
    flow, (to_rows, to_states, place) = out or Flow.empty(mdp.shape), mdp.links.forward
    joint = np.zeros(mdp.states * mdp.actions + LANES)
    rows = np.zeros(to_rows.room) if to_rows.slices else joint
    run_tasks(
        forward_loop, _threads(mdp), BLOCK, to_rows[:], to_states[:], place, mdp.weights,
        mdp.initial, policy, joint, rows, np.empty(to_states.room),
        np.empty(to_states.room_for_weights), *flow,
    )  # fmt: skip
    return flow


def _backward(
    mdp: "MDP", cost: Sequence[Layer], policy: Floats, values: Floats, choices: Ints
) -> float:
    layers, (to_rows, place) = [*mdp.forbidden, *cost], mdp.links.backward
    if len(layers) > _LAYERS:
        layers[_LAYERS - 1 :] = [
            Layer.of(outer(fill(layers[_LAYERS - 1 :], mdp.shape)), mdp.states)
        ]
    tables, factors = zip(*layers, *[_NO_LAYER] * (_LAYERS - len(layers)), strict=True)
    ahead = np.zeros(place.shape[2] + 1)
    run_tasks(
        backward_loop, _threads(mdp), (mdp.actions + 4) * BLOCK, to_rows[:], place, mdp.weights,
        mdp.horizon, mdp.states, tables, factors, ahead, np.zeros(to_rows.room),
        np.empty(to_rows.room_for_weights), policy, values, choices,
    )  # fmt: skip
    return dot(ahead[: mdp.states], mdp.initial)


def mirror(mdp: "MDP", cost: Sequence[Layer], out: Floats) -> float:
    """Write the policy proportional to exp(-Q) into `out`, and return the start's soft value.

    A prior policy enters as one more layer of the cost: see `prior_layer` and `uniform_prior`.
    """
    return _backward(mdp, cost, out, _NO_VALUES, _NO_CHOICES)


def best_response(mdp: "MDP", cost: Sequence[Layer]) -> tuple[Ints, Floats, float]:
    """The best actions and the least costs to go, each [N, X], and the `least_cost`."""
    values, choices = np.empty((2, mdp.horizon, mdp.states))
    actions = choices.view(np.int64)
    return actions, values, _backward(mdp, cost, _NO_POLICY, values, actions)


def least_cost(mdp: "MDP", cost: Sequence[Layer]) -> float:
    """The least expected cost from the initial law."""
    return _backward(mdp, cost, _NO_POLICY, _NO_VALUES, _NO_CHOICES)


def prior_layer(policy: Floats, power: float = 1.0, floor: float = 0.0) -> Layer:
    """The cost -power * log(policy), which makes a mirror step start from policy ** power."""
    return Layer(log_of(policy, floor)[:, None], np.full((1, 1), -power))


def uniform_prior(mdp: "MDP") -> list[Layer]:
    """The uniform policy as a prior. It matters only where states differ in their choices."""
    if not mdp.forbidden:
        return []
    return [Layer.of(np.log(np.sum(mdp.allowed, axis=-1, keepdims=True)), mdp.states)]
