"""Solving a known model."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from metacurl.errors import InputError
from metacurl.model import MDP, BestResponse, sweeps
from metacurl.model import validation as check
from metacurl.model.arithmetic import dot, plus
from metacurl.model.layout import Flow, outer
from metacurl.model.validation import Floats
from metacurl.objectives import Objective, as_objective
from metacurl.objectives.terms import Form
from metacurl.offline.constraints import Constraint
from metacurl.offline.feasibility import finite_part, refuse_if_infeasible
from metacurl.offline.limits import Limits
from metacurl.offline.search import Search
from metacurl.offline.solution import ConvergenceError, Solution

TOLERANCE, MAX_ITERATIONS = 1e-4, 20_000
_WARM_FLOOR = 1e-6  # an action that the warm start rules out can still be found again


def solve(
    mdp: MDP,
    objective: Objective,
    tolerance: float = TOLERANCE,
    *,
    constraints: Sequence[Constraint] = (),
    warm_start: Solution | ArrayLike | None = None,
    max_iterations: int = MAX_ITERATIONS,
) -> Solution:
    """Minimise a convex objective over the occupancies of an MDP, with a certified gap.

    It stops when gap <= tolerance * (the uniform policy's value - the best lower bound), or the
    gap is down to rounding, and each limit holds to the same relative tolerance. A linear
    objective without limits is solved exactly, in one sweep. `warm_start` is a policy, or the
    solution of a similar problem.

    >>> import metacurl as mc
    >>> coin = mc.MDP.from_kernel([[[1], [1]]], horizon=1, initial=0)
    >>> mc.solve(coin, mc.objectives.Tracking([[0, 1]], 0.25), 1e-9).policy.round(3).tolist()
    [[[0.75, 0.25]]]
    """
    iterations = check.as_size(max_iterations, "max_iterations")
    tolerance = float(check.as_nonnegative(tolerance, "tolerance"))
    search = _begin(mdp, objective, constraints, warm_start, 1.0)
    if isinstance(search, Solution):
        return search
    if search.run(tolerance, iterations):
        return search.solution()
    refuse_if_infeasible(search)
    best = search.solution()
    raise ConvergenceError(
        f"{best!r} has not reached the gap of {search.wanted:.2g} that tolerance={tolerance:g} "
        "asks for, within its limits. Raise tolerance or max_iterations, or take this error's "
        ".solution. A custom objective must be convex and smooth: see check_objective",
        best,
    )


def improve(
    mdp: MDP,
    objective: Objective,
    *,
    iterations: int = 30,
    warm_start: Solution | ArrayLike | None = None,
    flatten: float = 0.9,
    constraints: Sequence[Constraint] = (),
    tolerance: float = TOLERANCE,
) -> Solution:
    """`solve` on a budget: the best that `iterations` give, from warm_start ** flatten.

    With limits, it goes on until they hold.
    """
    search = _begin(mdp, objective, constraints, warm_start, flatten)
    if isinstance(search, Solution):
        return search
    search.run(tolerance, check.as_size(iterations, "iterations"))
    while not (search.within_limits or search.infeasible or search.iterations >= MAX_ITERATIONS):
        search.run(tolerance, search.iterations + 12)
    refuse_if_infeasible(search)
    if not search.within_limits:
        raise ConvergenceError("the limits leave too little room; loosen them", search.solution())
    return search.solution()


def gap(mdp: MDP, objective: Objective, policy: ArrayLike) -> float:
    """<grad F(mu), mu> - the least <grad F(mu), mu'>: a bound on F(mu) - min F.

    In a potential mean-field game it is the policy's exploitability.

    >>> import metacurl as mc
    >>> coin = mc.MDP.from_kernel([[[1], [1]]], horizon=1, initial=0)
    >>> gap(coin, mc.objectives.Linear([2, 0]), [[[0.25, 0.75]]])
    0.5
    """
    form = _form(mdp, objective)
    readings = form.read(sweeps.forward(mdp, mdp.checked_policy(policy)))
    value, slope = form.evaluate(readings)
    if value == np.inf:
        return value
    least = sweeps.least_cost(finite_part(mdp, form), form.cost(slope))
    return max(dot(slope, readings) - least, 0.0)


def mirror_descent(
    mdp: MDP,
    objective: Objective,
    *,
    learning_rate: float,
    iterations: int,
    policy: ArrayLike | None = None,
) -> Floats:
    """Plain MD-CURL: the policy after mirror steps at a fixed rate, from the uniform policy.

    Each step minimises learning_rate * <grad F(mu_k), mu> + Gamma(mu, mu_k), where Gamma is the
    mean KL divergence between the two policies, summed over the steps.

    >>> import metacurl as mc
    >>> coin = mc.MDP.from_kernel([[[1], [1]]], horizon=1, initial=0)
    >>> cost = mc.objectives.Linear([1, 0])
    >>> mirror_descent(coin, cost, learning_rate=np.log(3), iterations=2).round(2).tolist()
    [[[0.1, 0.9]]]
    """
    form, rate = _form(mdp, objective), check.as_positive(learning_rate, "learning_rate")
    start = mdp.uniform if policy is None else mdp.checked_policy(policy)
    prior = sweeps.uniform_prior(mdp) if policy is None else [sweeps.prior_layer(start)]
    # Linear terms have the same slope everywhere, so they need not be read.
    straight, curved = (Form([t for t in form.terms if t.linear is kind]) for kind in (True, False))
    fixed, total = rate * straight.fixed_slope(), np.zeros(curved.size)
    flow = Flow.empty(mdp.shape, with_pairs=not all(t.reading.by_state for t in curved.terms))
    current = np.broadcast_to(start, (mdp.horizon, *start.shape[1:])).copy()
    for count in range(1, check.as_size(iterations, "iterations") + 1):
        slope = curved.evaluate(curved.read(sweeps.forward(mdp, current, flow)))[1]
        plus(total, rate, slope, out=total)
        sweeps.mirror(mdp, [*prior, *straight.cost(count * fixed), *curved.cost(total)], current)
    return outer(current)


def _form(mdp: MDP, objective: Objective) -> Form:
    if not isinstance(mdp, MDP):
        raise InputError(
            f"mdp must be an MDP, not {type(mdp).__name__}; see Dynamics.with_noise(law)"
        )
    return as_objective(objective).form(mdp.shape)


def _begin(
    mdp: MDP,
    objective: Objective,
    constraints: Sequence[Constraint],
    warm_start: Solution | ArrayLike | None,
    flatten: float,
) -> Search | Solution:
    form, limits = _form(mdp, objective), Limits(constraints, mdp.shape)
    prior = []
    if warm_start is not None:
        policy = warm_start.policy if isinstance(warm_start, Solution) else warm_start
        prior = [sweeps.prior_layer(mdp.checked_policy(policy, "warm_start"), flatten, _WARM_FLOOR)]
    if form.linear and not limits.constraints:
        return _solve_linear(mdp, form)
    return Search(finite_part(mdp, form), form, limits, prior)


def _solve_linear(mdp: MDP, form: Form) -> Solution:
    cost = form.cost(form.fixed_slope())
    best = BestResponse(*sweeps.best_response(mdp, cost), mdp.actions)
    policy, value = best.policy, best.value + form.constant
    occupancy = outer(sweeps.forward(mdp, outer(policy)).pairs)
    return Solution(policy, occupancy, value, 0.0, 1, np.array([[1, value, 0.0]]))
