"""`solve` to 1e-4 against CVXPY with Clarabel.

Both start from the table of successors, and both reach the same certified accuracy. The peer
gets a sparse programme without unreachable states, and the faster of its two factorisations.
"""

import time
from collections.abc import Iterator

import cvxpy as cp
import measure
import numpy as np
import problems
from scipy import sparse

import metacurl as mc
from metacurl.objectives import KL, Linear, NegativeEntropy, Tracking

TOLERANCE = 1e-4
JOBS = "tracking", "entropy", "KL", "constrained"


def ours(model: problems.Model, job: str, cap: float) -> mc.Solution:
    objective = {
        "tracking": lambda: (
            Tracking(model.effort, problems.profile(model)) + 0.1 * Linear(model.cost)
        ),
        "entropy": NegativeEntropy,
        "KL": lambda: KL(problems.demonstration(model)),
        "constrained": lambda: Linear(model.cost),
    }[job]()
    limits = [mc.Limit(model.effort, cap)] if job == "constrained" else []
    return mc.solve(model.mdp(), objective, TOLERANCE, constraints=limits)


def programme(model: problems.Model, job: str, cap: float) -> cp.Problem:
    kernel, steps, (states, actions) = model.kernel(), model.horizon, model.effort.shape
    reachable = [model.initial > 0]
    for _ in range(steps - 1):
        reachable.append(kernel.T @ reachable[-1].repeat(actions) > 0)
    kept = np.flatnonzero(np.concatenate(reachable))
    pairs = np.flatnonzero(np.concatenate(reachable).repeat(actions))
    marginal = sparse.kron(sparse.eye(len(kept)), np.ones((1, actions)), "csr")
    inflow = sparse.kron(sparse.eye(steps, k=-1), kernel.T, "csr")[kept][:, pairs]
    effort = sparse.kron(sparse.eye(steps), model.effort.reshape(1, -1), "csr")[:, pairs]
    cost = np.tile(model.cost.ravel(), steps)[pairs]

    mass = cp.Variable(len(pairs), nonneg=job != "KL")  # the exponential cone keeps it positive
    limits = [(marginal - inflow) @ mass == np.pad(model.initial, (0, (steps - 1) * states))[kept]]
    if job == "tracking":
        objective = cp.sum_squares(effort @ mass - problems.profile(model)) + 0.1 * cost @ mass
    elif job == "entropy":
        objective = -cp.sum(cp.entr(marginal @ mass))
    elif job == "KL":
        target = np.tile(problems.demonstration(model).ravel(), steps)[pairs]
        objective = -cp.sum(cp.entr(mass)) - np.log(target) @ mass
    else:
        objective, limits = cost @ mass, [*limits, effort @ mass <= cap]
    return cp.Problem(cp.Minimize(objective), limits)


def theirs(model: problems.Model, job: str, cap: float, found: mc.Solution) -> float:
    """The time of the loosest settings that come as close to the optimum as we must."""
    mdp = model.mdp()
    allowed = TOLERANCE * abs(found.history[0, 1] - found.value + found.gap)
    if job == "constrained":
        allowed = max(
            allowed, TOLERANCE * (found.history[0, 1] - mdp.best_response(model.cost).value)
        )
    methods = ["faer", "qdldl"]
    for feasibility in 1e-4, 1e-6, 1e-8:
        best = np.inf
        for method in methods:
            begun, problem = time.perf_counter(), programme(model, job, cap)
            try:
                problem.solve(
                    cp.CLARABEL, direct_solve_method=method, tol_gap_abs=allowed, tol_gap_rel=1e-12,
                    tol_feas=feasibility, tol_ktratio=1e-2, time_limit=min(best, 300),
                )  # fmt: skip
            except cp.SolverError:
                continue
            taken = time.perf_counter() - begun
            if problem.status == cp.USER_LIMIT:
                continue
            if abs(problem.solution.opt_val - found.value) > allowed + found.gap:
                break
            best = min(best, taken)
        if best < np.inf:
            return best
    return np.nan


def rows() -> Iterator[tuple[str, float, float]]:
    models = problems.grid(11, 40), problems.random_sparse(300, 20), problems.queue(40, 10, 24)
    for model in *models, problems.tanks(1000, 8), problems.grid(100, 20):
        cap = problems.cap(model)
        for job in JOBS:
            own = measure.seconds(lambda: ours(model, job, cap))  # noqa: B023
            yield f"{job}, {model.name}", own, theirs(model, job, cap, ours(model, job, cap))


def run() -> str:
    results = list(rows())
    failed = [case for case, _, peer in results if np.isnan(peer)]
    note = f"\n\nClarabel did not reach the accuracy on: {'; '.join(failed)}." if failed else ""
    return measure.against("CVXPY", [row for row in results if row[0] not in failed]) + note
