"""The compiled loops of the sweeps. Arrays are in the inner layout; `sweeps` prepares them.

Work is cut into tasks of a fixed size, and each output is summed in a fixed order by one
thread, so results do not depend on the number of threads.
"""

from typing import Any

import numba
import numpy as np

from metacurl.model.machine import claim_task, compiled, finish_task, inlined
from metacurl.model.vectors import (
    LANES,
    exp,
    filled,
    gather,
    if_less,
    least,
    load,
    load_some,
    log,
    most,
    store,
    store_some,
    total,
)

BLOCK = 128  # states whose costs are kept in the fastest cache together
_STATES_IN_A_TASK, _SLICES_IN_A_TASK = 4 * BLOCK, 128
_TIE = 8 * np.finfo(np.float64).eps  # costs that differ by rounding alone are tied
_NEGLIGIBLE_MASS = 1e-150


@inlined
def _own(length: int, index: int) -> int:
    """The index on an axis, which is shared if its length is 1."""
    return index if length > 1 else 0


@numba.njit(inline="always")
def _aligned(buffer: Any) -> Any:
    """From its first cache line on: a vector that straddles two is slower."""
    return buffer[-np.int64(buffer.ctypes.data) // 8 % LANES :]


@inlined
def _state_tasks(states: int) -> int:
    return (states + _STATES_IN_A_TASK - 1) // _STATES_IN_A_TASK


@inlined
def _slice_tasks(packed: Any) -> int:
    return (packed[0].shape[1] + _SLICES_IN_A_TASK - 2) // _SLICES_IN_A_TASK


@inlined
def _weigh(packed: Any, weights: Any, step: int, part: int, parts: int, out: Any) -> None:
    """One part of looking up the weights of each kind of column."""
    codes = packed[4]
    kinds, start = codes.shape[1], _own(len(weights), step) * weights.shape[1]
    for kind in range(kinds * part // parts, kinds * (part + 1) // parts):
        index = (_own(len(codes), step) * kinds + kind) * LANES
        store(out, kind * LANES, gather(weights, start, codes, index))


@inlined
def _multiply(packed: Any, step: int, task: int, weights: Any, vector: Any, out: Any) -> None:
    table, sources, kinds = _own(len(packed[0]), step), packed[2], packed[3]
    starts, long, low = packed[0][table], packed[1][table], task * _SLICES_IN_A_TASK
    column = starts[low]
    for piece in range(low, min(low + _SLICES_IN_A_TASK, len(starts) - 1)):
        sums, stop = filled(0.0), starts[np.uint64(piece + 1)]
        while column < stop:
            weight = load(weights, np.int64(kinds[np.uint64(column)]) * LANES)
            sums = sums + weight * gather(vector, 0, sources, column * LANES)
            column += 1
        store(out, piece * LANES, filled(total(sums)) if piece < long else sums)


@inlined
def _split(mass: Any, policy: Any, step: int, x: int, joint: Any, pairs: Any, states: Any) -> None:
    """Share the mass of a vector of states among their actions."""
    _, actions, size = pairs.shape
    mass, count = if_less(_NEGLIGIBLE_MASS, mass, mass, 0.0), size - x
    store_some(states, step * size + x, count, mass)
    for pair in range(x, actions * size, size):
        part = mass * load_some(policy, _own(len(policy), step) * actions * size + pair, count)
        store_some(joint, pair, count, part)
        if len(pairs):
            store_some(pairs, step * actions * size + pair, count, part)


@compiled
def forward_loop(
    progress: Any, scratch: Any, to_rows: Any, to_states: Any, place: Any, weights: Any,
    initial: Any, policy: Any, joint: Any, rows: Any, arrived: Any, chances: Any, pairs: Any,
    states: Any,
) -> None:  # fmt: skip
    """Fill `states`, and `pairs` if it has steps. Mass moves `joint` -> `rows` -> `arrived`."""
    steps, size = states.shape
    first, second = _state_tasks(size), _slice_tasks(to_rows)
    changes = len(weights) > 1 or len(place) > 1
    scratch, joint, rows = _aligned(scratch), _aligned(joint), _aligned(rows)
    arrived, chances = _aligned(arrived), _aligned(chances)
    store(scratch, 0, filled(1.0))
    while True:
        step, task = claim_task(progress, steps, first, second, _slice_tasks(to_states))
        if step == steps:
            return
        if task < first:
            low, row = task * _STATES_IN_A_TASK, _own(len(place), step - 1) * place.shape[1]
            for x in range(low, min(low + _STATES_IN_A_TASK, size), LANES):
                mass = (
                    gather(arrived, 0, place, row + x) if step else load_some(initial, x, size - x)
                )
                _split(mass, policy, step, x, joint, pairs, states)
            if changes or step == 0:
                _weigh(to_states, weights, step, task, first, chances)
        elif step + 1 < steps:
            if task < first + second:
                _multiply(to_rows, step, task - first, scratch, joint, rows)
            else:
                _multiply(to_states, step, task - first - second, chances, rows, arrived)
        finish_task(progress)


@inlined
def _add_layer(tables: Any, factors: Any, step: int, low: int, high: int, q: Any) -> None:
    """Add to the costs of a block. One that all actions share goes to the first row of q."""
    _, count, actions, size = tables.shape
    for k in range(count):
        factor = factors[_own(len(factors), step), k]
        if factor != 0.0:
            for action in range(actions):
                start = ((_own(len(tables), step) * count + k) * actions + action) * size
                row = (action + (actions > 1)) * BLOCK - low
                for x in range(low, high, LANES):
                    cost = load_some(tables, start + x, high - x)
                    store(q, row + x, load(q, row + x) + factor * cost)


@inlined
def _least(q: Any, index: int, actions: int) -> Any:
    lowest = load(q, index)
    for action in range(1, actions):
        lowest = least(lowest, load(q, index + action * BLOCK))
    return lowest


@inlined
def _choose(
    q: Any, actions: int, step: int, low: int, high: int, values: Any, choices: Any
) -> None:
    """Add the minimum of q to its first row, and write that and the first action to attain it."""
    for x in range(0, high - low, LANES):
        lowest = _least(q, BLOCK + x, actions)
        store(q, x, load(q, x) + lowest)
        if len(values):
            choice, tied = filled(0), lowest + _TIE * most(lowest, 0.0 - lowest)
            for action in range(actions - 1, -1, -1):
                choice = if_less(tied, load(q, (action + 1) * BLOCK + x), choice, filled(action))
            index = step * values.shape[1] + low + x
            store_some(choices, index, high - low - x, choice)
            store_some(values, index, high - low - x, load(q, x))


@inlined
def _soften(q: Any, step: int, low: int, high: int, policy: Any) -> None:
    """Write the policy proportional to exp(-q), and add its soft minimum to the first row of q.

    Each pass is short, so that the processor can overlap its turns.
    """
    _, actions, size = policy.shape
    lowest, last = (actions + 1) * BLOCK, (actions + 2) * BLOCK
    for x in range(0, high - low, LANES):
        store(q, lowest + x, _least(q, BLOCK + x, actions))
        store(q, last + x, filled(0.0))
    for row in range(BLOCK, lowest, BLOCK):
        for x in range(0, high - low, LANES):
            odds = exp(load(q, lowest + x) - load(q, row + x))
            store(q, row + x, odds)
            store(q, last + x, load(q, last + x) + odds)
    for x in range(0, high - low, LANES):
        store(q, x, load(q, x) + load(q, lowest + x) - log(load(q, last + x)))
    for x in range(0, high - low, LANES):
        share = 1.0 / load(q, last + x)
        for action in range(actions):
            chance = share * load(q, (action + 1) * BLOCK + x)
            store_some(policy, (step * actions + action) * size + low + x, high - low - x, chance)


@inlined
def _expect(expected: Any, place: Any, step: int, low: int, high: int, q: Any) -> None:
    """Begin the costs of a block: a first row for what all actions share, and a row for each."""
    tables, actions, size = place.shape
    for x in range(0, high - low, LANES):
        store(q, x, filled(0.0))
    for action in range(actions):
        row = (_own(tables, step) * actions + action) * size + low
        for x in range(0, high - low, LANES):
            store(q, (action + 1) * BLOCK + x, gather(expected, 0, place, row + x))


@compiled
def backward_loop(
    progress: Any, q: Any, to_rows: Any, place: Any, weights: Any, steps: int, size: int,
    tables: Any, factors: Any, ahead: Any, expected: Any, chances: Any, policy: Any, values: Any,
    choices: Any,
) -> None:  # fmt: skip
    """Leave the first step's values in `ahead`. Fill `policy`, or else `values` and `choices`.

    Those that have no steps are not wanted, and with a policy the minimum is soft.
    """
    q, expected, chances = _aligned(q), _aligned(expected), _aligned(chances)
    first, second = _slice_tasks(to_rows), _state_tasks(size)
    changes = len(weights) > 1 or len(place) > 1
    while True:
        done, task = claim_task(progress, steps, first, second, 0)
        if done == steps:
            return
        step, start = steps - 1 - done, (task - first) * _STATES_IN_A_TASK
        if task >= first:
            for low in range(start, min(start + _STATES_IN_A_TASK, size), BLOCK):
                high = min(low + BLOCK, size)
                _expect(expected, place, step, low, high, q)
                for layer in range(len(tables)):
                    _add_layer(tables[layer], factors[layer], step, low, high, q)
                if len(policy):
                    _soften(q, step, low, high, policy)
                else:
                    _choose(q, place.shape[1], step, low, high, values, choices)
                for x in range(low, high, LANES):
                    store(ahead, x, load(q, x - low))
            if step and (changes or not done):
                _weigh(to_rows, weights, step - 1, task - first, second, chances)
        elif done:
            _multiply(to_rows, step, task, chances, ahead, expected)
        finish_task(progress)
