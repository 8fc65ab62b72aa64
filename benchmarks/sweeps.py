"""`best_response` against QuantEcon, and one mirror iteration against the same in SciPy."""

import warnings

import measure
import numpy as np
import problems
from quantecon.markov import DiscreteDP, backward_induction
from scipy import sparse

import metacurl as mc


def models() -> list[problems.Model]:
    grids = [problems.grid(side, 50) for side in (10, 32, 100)]
    return grids + [problems.random_sparse(states, 50) for states in (100, 1000, 10_000)]


def compact(kernel: sparse.csr_array) -> sparse.csr_matrix:
    """With 32-bit indices, which SciPy multiplies fastest."""
    return sparse.csr_matrix(
        (kernel.data, kernel.indices.astype("i4"), kernel.indptr.astype("i4")), kernel.shape
    )


def best_response(model: problems.Model) -> tuple[str, float, float]:
    mdp, (state, action) = model.mdp(), np.indices(model.cost.shape).reshape(2, -1)
    with warnings.catch_warnings(action="ignore"):  # about beta = 1
        peer = DiscreteDP(-model.cost.ravel(), compact(model.kernel()), 1.0, state, action)
    values = backward_induction(peer, model.horizon)[0]
    np.testing.assert_allclose(mdp.best_response(model.cost).values, -values[:-1], atol=1e-9)
    ours = measure.seconds(lambda: mdp.best_response(model.cost))
    return model.name, ours, measure.seconds(lambda: backward_induction(peer, model.horizon))


def mirror_iteration(model: problems.Model, iterations: int = 10) -> tuple[str, float, float]:
    """MD-CURL on a congestion game. The peer has states innermost and works in place, too."""
    mdp, (steps, states, actions) = model.mdp(), model.mdp().shape
    by_action = np.arange(states * actions).reshape(states, actions).T.ravel()
    kernel, cost = compact(model.kernel()[by_action]), 0.1 * model.cost.T.copy()
    transposed = kernel.T.tocsr()

    def in_scipy() -> np.ndarray:
        policy, mass = np.full((steps, actions, states), 1 / actions), np.empty((steps, states))
        for _ in range(iterations):
            mass[0] = model.initial
            for n in range(steps - 1):
                mass[n + 1] = transposed @ (policy[n] * mass[n]).ravel()
            value = np.zeros(states)
            for n in reversed(range(steps)):
                q = (kernel @ value).reshape(actions, states)
                q += cost
                least = q.min(axis=0)
                policy[n] *= np.exp(np.subtract(least, q, out=q), out=q)
                total = policy[n].sum(axis=0)
                policy[n] /= total
                value = least - np.log(total) + 0.1 * mass[n]
        return policy.transpose(0, 2, 1)

    game = mc.objectives.Congestion() + mc.objectives.Linear(model.cost)

    def in_metacurl() -> np.ndarray:
        return mc.mirror_descent(mdp, game, learning_rate=0.1, iterations=iterations)

    np.testing.assert_allclose(in_metacurl(), in_scipy(), atol=1e-9)
    return model.name, *(measure.seconds(each) / iterations for each in (in_metacurl, in_scipy))


def run() -> str:
    return "\n\n".join(
        [
            measure.against("QuantEcon", map(best_response, models())),
            measure.against("SciPy", map(mirror_iteration, models())),
        ]
    )
