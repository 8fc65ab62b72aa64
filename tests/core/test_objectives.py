import pickle

import dense
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import rel_entr, xlogy

import metacurl as mc
from metacurl import objectives as ob

DYNAMICS, LAW, _ = dense.random_problem(0, horizon=4, states=4, actions=4)
MDP = DYNAMICS.with_noise(LAW)
MU, OTHER = (MDP.occupancy(dense.random_policy(MDP, seed)) for seed in (0, 1))
RHO = MU.sum(axis=2)
A, B = np.random.default_rng(0).random((2, 4, 4, 4))
STATES = np.eye(4)[np.arange(12) % 4][..., None] * np.ones(4)

CASES = [
    (ob.Linear(A), (A * MU).sum()),
    (ob.Linear(A[0, 0]), (A[0, 0] * MU).sum()),
    (5 - ob.Linear(A[0, :, :1]), 5 - (A[0, :, 0] * RHO).sum()),
    (ob.NegativeEntropy(), xlogy(RHO, RHO).sum()),
    (np.float64(2) * ob.NegativeEntropy("pairs") + 3, 2 * xlogy(MU, MU).sum() + 3),
    (ob.KL(A[0]), rel_entr(MU, A[0]).sum()),
    (ob.Tracking(A[0], B[0, 0]), (((A[0] * MU).sum(axis=(1, 2)) - B[0, 0]) ** 2).sum()),
    (ob.Tracking(A, B[0]), ((np.einsum("kxa,nxa->nk", A, MU) - B[0]) ** 2).sum()),
    (ob.Tracking(A, B[0, 0]), ((np.einsum("kxa,nxa->kn", A, MU) - B[0, 0]) ** 2).sum()),
    (ob.Tracking(STATES, 0.25), 3 * ((RHO - 0.25) ** 2).sum()),
    (ob.Bregman(ob.NegativeEntropy("pairs"), OTHER), rel_entr(MU, OTHER).sum()),
    (ob.Bregman(ob.Congestion(2), OTHER), ((RHO - OTHER.sum(axis=2)) ** 2).sum()),
    (ob.Congestion(A[0]), (A[0] * RHO**2).sum() / 2),
    (ob.PotentialGame(np.exp, np.exp, over="pairs"), np.exp(MU).sum()),
]


@pytest.mark.parametrize("objective, expected", CASES)
def test_values_match_their_formulas_and_gradients_match_differences(objective, expected):
    assert objective.value(MU) == pytest.approx(expected)
    assert pickle.loads(pickle.dumps(objective)).value(MU) == pytest.approx(expected)
    nudges = 1e-7 * np.eye(MU.size).reshape(-1, *MU.shape)
    slopes = [(objective.value(MU + d) - objective.value(MU - d)) / 2e-7 for d in nudges]
    assert_allclose(objective.gradient(MU).ravel(), slopes, atol=1e-5)
    ob.check_objective(objective, MDP)


@pytest.mark.parametrize(
    "value, gradient, message",
    [
        (lambda m: (m**2).sum(), lambda m: m, "does not match"),
        (lambda m: -(m**2).sum(), lambda m: -2 * m, "not convex"),
        (lambda m: m.sum(), lambda m: m[0, 0, :3], "does not broadcast"),
        (lambda m: m, lambda m: m, "not one number"),
    ],
)
def test_the_checker_finds_faults(value, gradient, message):
    with pytest.raises(mc.InputError, match=message):
        ob.check_objective(ob.Custom(value, gradient), MDP)


def test_a_negative_multiple_is_refused():
    with pytest.raises(mc.InputError, match="not convex"):
        ob.Linear(A) - ob.NegativeEntropy()


def test_later_changes_to_an_array_do_not_reach_the_objective():
    cost = A.copy()
    objective = ob.Linear(cost) + ob.Tracking(cost, 0) + ob.KL(cost)
    cost[...] = 1
    assert objective.value(MU) == (ob.Linear(A) + ob.Tracking(A, 0) + ob.KL(A)).value(MU)
