"""Problems that some policies, or all, cannot solve."""

import numpy as np

from metacurl.errors import InputError
from metacurl.model import MDP
from metacurl.model.validation import Floats, first_true
from metacurl.objectives.terms import Form, Reading, Term
from metacurl.offline.limits import Limits
from metacurl.offline.search import Search
from metacurl.offline.solution import InfeasibleError


def finite_part(mdp: MDP, form: Form) -> MDP:
    """The model without the actions that risk a pair on which the objective is infinite."""
    masks = [term.infinite for term in form.terms if term.infinite is not None]
    if not masks:
        return mdp
    infinite = np.logical_or.reduce(masks)
    safe, doomed = np.empty(mdp.shape, bool), np.zeros(mdp.states)
    for step in reversed(range(mdp.horizon)):
        risk = (mdp.kernel(step) @ doomed).reshape(mdp.states, mdp.actions)
        safe[step] = (risk == 0) & ~infinite[step] & np.broadcast_to(mdp.allowed, mdp.shape)[step]
        doomed = 1.0 - safe[step].any(axis=1)
        safe[step, doomed > 0] = True
    if (state := first_true(doomed * mdp.initial > 0)) is not None:
        raise InputError(
            f"the objective is infinite for every policy: from the initial state {state}, some "
            "mass must reach a pair whose target is 0. Mix a little mass into the target"
        )
    return mdp.restricted_to(safe)


def refuse_if_infeasible(search: Search) -> None:
    """Find the policy that exceeds the limits least, and raise an error that describes it."""
    if not search.infeasible:
        return
    limits = search.limits

    def term(reading: Reading, at_most: Floats, units: Floats) -> Term:
        def squares(readings: Floats, slope: Floats) -> float:
            excess = np.maximum(readings - at_most.reshape(slope.shape), 0.0)
            return 0.5 * np.vdot(excess, np.divide(excess, units.max() ** 2, out=slope))

        return Term(reading, squares)

    readings = [each.reading for each in limits.form.terms]
    parts = zip(readings, limits.split(limits.at_most), limits.split(limits.units), strict=True)
    shortfall = Form([term(*part) for part in parts])
    nearest = Search(search.mdp, shortfall, Limits((), search.mdp.shape), ())
    nearest.run(1e-7, 1000)
    excess = np.maximum(nearest.descent.point - limits.at_most, 0.0)
    notable = excess / limits.units >= 0.01 * (excess / limits.units).max()
    faults = []
    for index, over in enumerate(limits.split(excess * notable)):
        if over.any():
            name = limits.constraints[index].name or f"constraints[{index}]"
            worst = np.unravel_index(over.argmax(), over.shape)
            place = "".join(
                f" {w} {i}" for w, i in zip(("at step", "for feature"), worst, strict=False)
            )
            faults.append(f"{name} by {over.max():.4g}{place}")
    raise InfeasibleError(
        f"no policy meets the limits; the nearest one exceeds {', and '.join(faults)}",
        nearest.solution().policy,
        limits.split(excess),
    )
