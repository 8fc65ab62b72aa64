"""A test of a user's objective: does the gradient match the value, and is it convex?"""

import numpy as np

from metacurl.errors import InputError
from metacurl.model import MDP
from metacurl.model.layout import Flow
from metacurl.objectives.base import Objective, as_objective

_STEP = 1e-4


def check_objective(objective: Objective, mdp: MDP, *, trials: int = 20, seed: int = 0) -> None:
    """Raise `InputError` if the gradient is wrong or the objective is not convex.

    Each trial walks the segment between the occupancies of two random policies, so only
    occupancies that the model can reach are tried. Passing is evidence, not proof.
    """
    form, generator = as_objective(objective).form(mdp.shape), np.random.default_rng(seed)
    for trial in range(trials):
        # Sharper policies in later trials reach the corners, where convexity tends to fail.
        odds = generator.exponential(size=(2, *mdp.shape)) ** (1 + trial % 4) * mdp.allowed
        start, end = (form.read(Flow.of(mdp.occupancy(mdp.policy_of(each)))) for each in odds)
        along = end - start
        shares = (0.0, 0.5 - _STEP, 0.5, 0.5 + _STEP, 1.0)
        values, slopes = zip(*(form.evaluate(start + s * along) for s in shares), strict=True)
        if not np.isfinite(values).all():
            raise InputError(f"the objective is infinite for a random policy (trial {trial})")
        rounding = 1e-13 * max(map(abs, values))
        claimed, measured = slopes[2] @ along, (values[3] - values[1]) / (2 * _STEP)
        scale = abs(claimed) + abs(measured) + np.ptp(values)
        if abs(claimed - measured) > 1e-4 * scale + rounding / _STEP:
            raise InputError(
                f"the gradient does not match the value: along a random direction it gives a "
                f"slope of {claimed:.6g}, and finite differences {measured:.6g} (trial {trial})"
            )
        below = max(values[2] + claimed / 2 - values[4], values[2] - claimed / 2 - values[0])
        if below > 1e-9 * scale + rounding:
            raise InputError(
                f"the objective is not convex: it falls {below:.3g} below its own tangent "
                f"(trial {trial}). Objectives are minimised, so negate a concave utility"
            )
