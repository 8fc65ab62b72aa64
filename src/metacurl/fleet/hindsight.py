"""The exact optimum for cars with continuous power, knowing every session and price."""

from collections.abc import Sequence
from dataclasses import dataclass

import clarabel
import numpy as np
from scipy import sparse

from metacurl.fleet.costs import Tariff
from metacurl.fleet.devices.sessions import Sessions
from metacurl.model.validation import Floats, Ints

MOST_VARIABLES = 2_000_000  # pairs of a session and a step
_BREACH_PRICE = 1e4  # times the dearest kW, so that only a breach that cannot be avoided is made


@dataclass(frozen=True)
class Hindsight:
    load: Floats  # kW at each step
    unmet_kwh: float


class NotSolvedError(Exception):
    """The rest of a backtest stands without its hindsight."""


def solve_hindsight(
    groups: Sequence[Sessions], period: range, tariff: Tariff, hours: float
) -> Hindsight:
    """One quadratic programme over the mean kW of each session, already cut, in each step."""
    cars = Sessions.joined(groups)
    start, end, need, power = cars.start, cars.end, cars.need, cars.power
    car, step = _stays(start, end)
    most = power[car] * (np.minimum(end[car], step + 1) - np.maximum(start[car], step))
    step, room = step - period.start, np.bincount(car, most, len(need))
    owed = np.minimum(need / hours, room)
    # Sessions with nothing to choose leave the programme, which then has an interior.
    full = owed >= room * (1 - 1e-9)
    fixed = np.bincount(step, most * full[car], len(period)).astype(float)
    free = ~full & (owed > 1e-9)
    chosen = free[car]
    load = fixed + _optimise(
        (np.cumsum(free) - 1)[car[chosen]], step[chosen], most[chosen], owed[free], fixed, tariff
    )
    return Hindsight(load, float((need - hours * owed).clip(0).sum()))


def _stays(start: Floats, end: Floats) -> tuple[Ints, Ints]:
    """A (session, step) for each step in which a session is plugged in."""
    first = np.floor(start).astype(np.int64)
    lengths = np.ceil(end).astype(np.int64) - first
    if lengths.sum() > MOST_VARIABLES:
        raise NotSolvedError(
            f"it has {lengths.sum():,} pairs of a session and a step, "
            f"and the limit is {MOST_VARIABLES:,}"
        )
    car = np.repeat(np.arange(len(first)), lengths)
    return car, np.arange(len(car)) + (first - np.cumsum(lengths) + lengths)[car]


def _optimise(
    car: Ints, step: Ints, most: Floats, owed: Floats, fixed: Floats, tariff: Tariff
) -> Floats:
    """The load of the free sessions. Variables: their powers, each step's load, and its breach."""
    steps, count = len(fixed), len(car)
    if not count:
        return np.zeros(steps)
    curvature, slope = tariff.polynomial()
    scale = (abs(slope) + 2 * curvature * (fixed.mean() + owed.sum() / steps)).mean() or 1.0
    ones, columns, identity = np.ones(count), np.arange(count), sparse.eye_array(steps)
    each, add_up = (
        sparse.eye_array(count),
        sparse.csc_array((ones, (step, columns)), (steps, count)),
    )
    binding = np.flatnonzero(most < owed[car])
    rows = [
        [sparse.csc_array((ones, (car, columns))), None], [-add_up, identity], [-each, None],
        [each.tocsr()[binding], None],
    ]  # fmt: skip
    bounds, linear = [owed, fixed, np.zeros(count), most[binding]], [np.zeros(count), slope / scale]
    if tariff.room is not None:
        rows = [[*row, None] for row in rows] + [
            [None, identity, -identity],
            [None, None, -identity],
        ]
        bounds += [tariff.room, np.zeros(steps)]
        linear.append(np.full(steps, _BREACH_PRICE))
    matrix, equalities = sparse.block_array(rows, format="csc"), len(owed) + steps
    diagonal = np.zeros(matrix.shape[1])
    diagonal[count : count + steps] = 2 * curvature / scale
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.direct_solve_method = False, "qdldl"
    cones = [
        clarabel.ZeroConeT(equalities),
        clarabel.NonnegativeConeT(matrix.shape[0] - equalities),
    ]
    result = clarabel.DefaultSolver(
        sparse.diags_array(diagonal, format="csc"), np.concatenate(linear), matrix,
        np.concatenate(bounds), cones, settings,
    ).solve()  # fmt: skip
    if "Solved" not in str(result.status):
        raise NotSolvedError(f"Clarabel ended with the status {result.status}")
    return add_up @ np.clip(result.x[:count], 0, most)
