"""The compiled loops of the sweeps. Arrays are in the inner layout; `sweeps` prepares them.

Work is cut into blocks of a fixed size, and each output is summed in a fixed order by one
thread, so results do not depend on the number of threads.
"""

from typing import Any

import numba
import numpy as np

from metacurl.model.machine import claim_task, compiled, exp, finish_task, inlined, log
from metacurl.model.packing import LANES

BLOCK = 512  # states, or slices of a packed matrix, in one task
_TIE = 8 * np.finfo(np.float64).eps  # costs that differ by rounding alone are tied
_NEGLIGIBLE_MASS = 1e-150
_1, _2, _3, _LANES = np.uint64(1), np.uint64(2), np.uint64(3), np.uint64(LANES)


@inlined
def _blocks(size: int) -> int:
    return (size + BLOCK - 1) // BLOCK


@numba.njit(inline="always")
def _at(array: Any, index: int) -> Any:
    """array[index], where an axis of length 1 is shared."""
    return array[index if len(array) > 1 else 0]


@inlined
def _multiply(packed: Any, step: int, block: int, weights: Any, vector: Any, out: Any) -> None:
    starts, targets = _at(packed[0], step), _at(packed[1], step)
    sources, codes = packed[2], packed[3]
    for piece in range(
        np.uint64(block * BLOCK), np.uint64(min((block + 1) * BLOCK, len(starts) - 1))
    ):
        sum0 = sum1 = sum2 = sum3 = 0.0
        slot, stop = starts[piece], starts[piece + _1]
        while slot < stop:
            sum0 += weights[codes[slot]] * vector[sources[slot]]
            sum1 += weights[codes[slot + _1]] * vector[sources[slot + _1]]
            sum2 += weights[codes[slot + _2]] * vector[sources[slot + _2]]
            sum3 += weights[codes[slot + _3]] * vector[sources[slot + _3]]
            slot += _LANES
        lane = piece * _LANES
        out[targets[lane]], out[targets[lane + _1]] = sum0, sum1
        out[targets[lane + _2]], out[targets[lane + _3]] = sum2, sum3


@compiled
def forward_loop(
    progress: Any, scratch: Any, to_rows: Any, to_states: Any, weights: Any, policy: Any,
    state_mass: Any, row_mass: Any, pairs: Any, states: Any,
) -> None:  # fmt: skip
    """From the initial law in `state_mass`, fill `pairs` and `states`."""
    steps, actions, size = pairs.shape
    row_tasks = _blocks(to_rows[0].shape[1] - 1)
    first, second = row_tasks + _blocks(size), _blocks(to_states[0].shape[1] - 1)
    while True:
        step, task = claim_task(progress, steps, first, second)
        if step == steps:
            return
        if row_tasks <= task < first:
            low = (task - row_tasks) * BLOCK
            mass, marginal = state_mass[low:], states[step, low : low + BLOCK]
            for x in range(len(marginal)):
                marginal[x] = mass[x] if mass[x] > _NEGLIGIBLE_MASS else 0.0
            for action in range(actions):
                chance = _at(policy, step)[(action * size + low) :]
                joint = pairs[step, action, low:]
                for x in range(len(marginal)):
                    joint[x] = marginal[x] * chance[x]
        elif step + 1 < steps:
            if task < row_tasks:
                _multiply(to_rows, step, task, _at(policy, step), state_mass, row_mass)
            else:
                _multiply(to_states, step, task - first, _at(weights, step), row_mass, state_mass)
        finish_task(progress)


@inlined
def _add_layer(tables: Any, weights: Any, low: int, width: int, actions: int, q: Any) -> None:
    for k in range(len(weights)):
        weight = weights[k]
        if weight != 0.0:
            for action in range(actions):
                cost, total = _at(tables[k], action)[low:], q[action * width :]
                for x in range(width):
                    total[x] += weight * cost[x]


@inlined
def _choose_best(q: Any, least: Any, actions: int, choice: Any) -> None:
    width = len(least)
    for action in range(actions - 1, -1, -1):
        cost = q[action * width :]
        for x in range(width):
            choice[x] = action if cost[x] <= least[x] + _TIE * abs(least[x]) else choice[x]


@inlined
def _soften(q: Any, least: Any, total: Any, policy: Any, low: int) -> None:
    """Turn `least` into the soft minimum of q, and write the policy that attains it."""
    width, actions = len(least), len(policy)
    for action in range(actions):
        cost = q[action * width :]
        for x in range(width):
            cost[x] = least[x] - cost[x]
    for pair in range(actions * width):
        q[pair] = exp(q[pair])
    for x in range(width):
        total[x] = q[x]
    for action in range(1, actions):
        odds = q[action * width :]
        for x in range(width):
            total[x] += odds[x]
    for x in range(width):
        least[x] -= log(total[x])
        total[x] = 1.0 / total[x]
    for action in range(actions):
        odds, chance = q[action * width :], policy[action, low:]
        for x in range(width):
            chance[x] = odds[x] * total[x]


@compiled
def backward_loop(
    progress: Any, scratch: Any, to_rows: Any, row_of_pair: Any, weights: Any, tables: Any,
    factors: Any, ahead: Any, expected: Any, values: Any, policy: Any, choices: Any,
) -> None:  # fmt: skip
    """Fill `values`, and either `policy` (soft minimum) or, if that is empty, `choices`."""
    steps, actions, size = len(values), row_of_pair.shape[1], row_of_pair.shape[2]
    first = _blocks(to_rows[0].shape[1] - 1)
    while True:
        done, task = claim_task(progress, steps, first, _blocks(size))
        if done == steps:
            return
        step = steps - 1 - done
        if task >= first:
            low = (task - first) * BLOCK
            least = values[step, low : low + BLOCK]
            width = len(least)
            for action in range(actions):
                rows, q = _at(row_of_pair, step)[action, low:], scratch[action * width :]
                for x in range(width):
                    q[x] = expected[rows[x]]
            for layer in range(len(tables)):
                layer_tables, layer_weights = _at(tables[layer], step), _at(factors[layer], step)
                _add_layer(layer_tables, layer_weights, low, width, actions, scratch)
            for x in range(width):
                least[x] = scratch[x]
            for action in range(1, actions):
                q = scratch[action * width :]
                for x in range(width):
                    least[x] = q[x] if q[x] < least[x] else least[x]
            if len(policy):
                _soften(scratch, least, scratch[actions * width :], policy[step], low)
            else:
                _choose_best(scratch, least, actions, choices[step, low:])
            known = ahead[low:]
            for x in range(width):
                known[x] = least[x]
        elif done:
            _multiply(to_rows, step, task, _at(weights, step), ahead, expected)
        finish_task(progress)
