import pickle

import cvxpy as cp
import dense
import numpy as np
import pytest
from conic import Programme
from numpy.testing import assert_allclose

import metacurl as mc
from metacurl.objectives import KL, Congestion, Custom, Linear, NegativeEntropy, Tracking

KINDS = ["tracking", "many features", "states", "pairs", "kl", "game", "sum", "custom"]


def both_ways(kind, shape, programme, rng):
    """An objective, and the same as a CVXPY expression."""
    steps = shape[0]
    pairs, states, cost = programme.pairs, programme.states, rng.normal(size=shape)
    linear = cp.sum(cp.multiply(cost.reshape(steps, -1), pairs))
    count = 12 if kind == "many features" else 2
    features, target = rng.normal(size=(count, *shape[1:])), rng.normal(size=(steps, count)) / 3
    squares = cp.sum_squares(pairs @ features.reshape(count, -1).T - target)
    tracking, odds = Tracking(features, target), np.exp(cost)
    return {
        "tracking": (tracking, squares),
        "many features": (tracking, squares),
        "states": (NegativeEntropy(), -cp.sum(cp.entr(states))),
        "pairs": (NegativeEntropy("pairs"), -cp.sum(cp.entr(pairs))),
        "kl": (KL(odds), cp.sum(cp.rel_entr(pairs, odds.reshape(steps, -1)))),
        "game": (Congestion(4) + Linear(cost), 2 * cp.sum_squares(states) + linear),
        "sum": (
            tracking + 0.1 * NegativeEntropy() + 3 + sum(Linear(cost) / 7 for _ in range(7)),
            squares - 0.1 * cp.sum(cp.entr(states)) + 3 + linear,
        ),
        "custom": (Custom(lambda m: (m**4).sum(), lambda m: 4 * m**3), cp.sum(pairs**4)),
    }[kind]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(3))
def test_solve_matches_clarabel_and_its_gap_is_a_true_bound(kind, seed):
    dynamics, law, kernel = dense.random_problem(seed, varying=seed == 1, forbid=seed == 2)
    mdp, programme = dynamics.with_noise(law), Programme(kernel, dynamics.initial, dynamics.allowed)
    objective, expression = both_ways(kind, mdp.shape, programme, np.random.default_rng(seed))
    optimum, solution = programme.minimum(expression), mc.solve(mdp, objective, 1e-5)
    reach = objective.value(mdp.occupancy(mdp.uniform_policy())) - optimum
    assert -2e-6 <= solution.value - optimum <= solution.gap + 2e-6
    assert solution.gap <= 1.001e-5 * reach + 1e-9
    assert solution.gap <= mc.gap(mdp, objective, solution.policy) + 1e-10
    assert_allclose(
        dense.occupancy(kernel, mdp.initial, solution.policy), solution.occupancy, atol=1e-12
    )
    assert objective.value(solution.occupancy) == pytest.approx(solution.value, abs=1e-10)


def test_known_answers_in_four_rooms():
    """Optima by Clarabel 0.11 and by long runs of plain mirror descent, both run elsewhere."""
    mdp, goals = dense.four_rooms(), np.zeros((3, 121, 5))
    goals[[0, 1, 2], [10, 110, 120]] = 1
    uniform = mdp.occupancy(mdp.uniform_policy())
    assert Tracking(goals, 1).value(uniform) == pytest.approx(119.870834, abs=1e-6)
    assert NegativeEntropy().value(uniform) == pytest.approx(-130.838243, abs=1e-6)
    assert mc.solve(mdp, Tracking(goals, 1), 1e-7).value == pytest.approx(83.17653, abs=1e-5)
    assert mc.solve(mdp, NegativeEntropy(), 1e-5).value == pytest.approx(-167.1258, abs=2e-4)
    exact = mc.solve(mdp, Linear(-goals[2]), tolerance=0.5)
    assert (exact.value, exact.gap) == (pytest.approx(-16.55982, abs=1e-5), 0)


@pytest.fixture
def mdp():
    dynamics, law, _ = dense.random_problem(0, horizon=8, states=12)
    return dynamics.with_noise(law)


@pytest.fixture
def objective():
    return Tracking(np.random.default_rng(0).normal(size=(12, 3)), 0.4) + 0.1 * NegativeEntropy()


@pytest.mark.parametrize("factor, shift", [(2.0**40, 0), (2.0**-40, 0), (1, 1e12)])
def test_scaling_or_shifting_changes_nothing(mdp, objective, factor, shift):
    plain, changed = mc.solve(mdp, objective), mc.solve(mdp, factor * objective + shift)
    assert changed.iterations == plain.iterations
    assert_allclose(changed.policy, plain.policy, atol=1e-9)


@pytest.mark.parametrize(
    "flat",
    [
        Linear(0),
        Linear(1e12),
        0 * NegativeEntropy() + 3,
        Tracking(np.zeros((12, 3)), 2),
        Tracking(np.ones((12, 3)), 1),
        Tracking(np.full((12, 3), 1e6), 0),
        Custom(lambda m: 7.0, np.zeros_like),
        Custom(lambda m: 1e12 * m.sum(), lambda m: np.full(m.shape, 1e12)),
    ],
)
def test_constant_objectives_are_solved_at_once(mdp, flat):
    solution = mc.solve(mdp, flat)
    assert solution.iterations <= 1
    assert solution.value == pytest.approx(flat.value(mdp.occupancy(mdp.uniform_policy())))


@pytest.mark.parametrize("sizes", [(1, 5, 3), (4, 1, 3), (4, 5, 1), (3, 3, 3), (1, 1, 1)])
def test_degenerate_sizes(sizes):
    dynamics, law, kernel = dense.random_problem(1, *sizes)
    programme = Programme(kernel, dynamics.initial)
    for kind in "tracking", "states", "kl":
        objective, expression = both_ways(kind, sizes, programme, np.random.default_rng(0))
        found = mc.solve(dynamics.with_noise(law), objective, 1e-6)
        assert found.value == pytest.approx(programme.minimum(expression), abs=2e-5)


def test_a_loss_at_the_last_step_only(mdp):
    features, last = np.random.default_rng(0).normal(size=(12, 1)), np.eye(8)[-1]
    reading = mdp.best_response(last[:, None, None] * -features).value
    solution = mc.solve(mdp, Tracking(features, 50, weights=last), 1e-7)
    assert solution.value == pytest.approx((50 + reading) ** 2, rel=1e-7)


@pytest.mark.parametrize("sharp", [False, True])
def test_imitation_recovers_a_demonstration_that_has_zeros(sharp):
    mdp = dense.four_rooms()
    policy = dense.random_policy(mdp, 0)
    shown = mdp.occupancy(np.eye(5)[policy.argmax(axis=2)] if sharp else policy)
    solution = mc.solve(mdp, KL(shown), 1e-8)
    assert_allclose(solution.occupancy, shown, atol=1e-4)
    assert solution.value == pytest.approx(0, abs=1e-6)


def test_a_target_that_no_policy_can_stay_within_is_refused(mdp):
    with pytest.raises(mc.InputError, match="infinite for every policy"):
        mc.solve(mdp, KL(np.eye(12)[0][:, None]))


def test_failure_to_converge_is_loud_and_keeps_the_best(mdp, objective):
    with pytest.raises(mc.ConvergenceError, match="max_iterations") as caught:
        mc.solve(mdp, objective, 1e-9, max_iterations=6)
    best = pickle.loads(pickle.dumps(caught.value)).solution
    assert 0 < best.value - mc.solve(mdp, objective).value <= best.gap


def test_a_warm_start_saves_iterations_and_a_bad_one_is_harmless(mdp, objective):
    cold = mc.solve(mdp, objective)
    assert mc.solve(mdp, objective, warm_start=cold).iterations < cold.iterations / 2
    worst = np.eye(3)[cold.policy.argmin(axis=2)]
    assert mc.solve(mdp, objective, warm_start=worst).value == pytest.approx(cold.value, abs=1e-3)


def test_plain_mirror_descent_matches_dense_numpy(objective):
    dynamics, law, kernel = dense.random_problem(0, horizon=8, states=12, forbid=True)
    policy = dynamics.uniform_policy()
    for _ in range(5):
        gradient = objective.gradient(dense.occupancy(kernel, dynamics.initial, policy))
        policy = dense.mirror_step(kernel, policy, 0.3 * gradient)
    found = mc.mirror_descent(dynamics.with_noise(law), objective, learning_rate=0.3, iterations=5)
    assert_allclose(found, policy, atol=1e-12)


def test_gap_is_the_exploitability_of_a_game():
    dynamics, law, kernel = dense.random_problem(4)
    policy, cost = dense.random_policy(dynamics, 0), np.random.default_rng(0).random((7, 3))
    crowd = dense.occupancy(kernel, dynamics.initial, policy)
    paid = cost + 3 * crowd.sum(axis=2, keepdims=True) ** 2
    deviation = dense.best_response(kernel, paid, True)[1][0] @ dynamics.initial
    game = mc.objectives.PotentialGame(lambda m: m**3, lambda m: 3 * m**2) + Linear(cost)
    found = mc.gap(dynamics.with_noise(law), game, policy)
    assert found == pytest.approx((paid * crowd).sum() - deviation)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("varying", [False, True])
def test_leaving_out_unreachable_states_changes_no_answer(seed, varying, monkeypatch):
    rng, shape = np.random.default_rng(seed), (5, 60, 3)
    moves = rng.integers(-3, 4, size=(*shape, 2) if varying else (*shape[1:], 2))
    successors = (np.arange(60)[:, None, None] + moves) % 60
    allowed = (rng.random(shape) < 0.8) | (np.arange(3) == 0)
    target = rng.random(shape) * (np.arange(3) < 2)
    features = rng.random(shape[1:])
    tracking = mc.objectives.Tracking(features, 0.3)
    objective = (
        mc.objectives.Custom(tracking.value, tracking.gradient)
        + mc.objectives.Congestion(rng.random(60))
        + mc.objectives.KL(target)
        + mc.objectives.NegativeEntropy()
    )
    lazy = mc.Dynamics(successors, 5, 30).with_noise([0.3, 0.7]).occupancy(np.eye(3)[[0] * 60])
    limits = [
        mc.Budget(features, (lazy * features).sum()),
        mc.Limit(np.tile([0.0, 1, 0], (60, 1)), 0.3),
    ]
    start = dense.random_policy(mc.Dynamics(successors, 5, 30, allowed), seed)

    def solved():
        mdp = mc.Dynamics(successors, 5, 30, allowed).with_noise([0.3, 0.7])
        solution = mc.solve(mdp, objective, 1e-6, constraints=limits, warm_start=start)
        np.testing.assert_allclose(mdp.occupancy(solution.policy), solution.occupancy, atol=1e-12)
        return solution, len(mdp.links.reachable(mdp.initial > 0, 5)[0])

    pruned, states = solved()
    monkeypatch.setattr("metacurl.model.links._MOSTLY", 0)
    whole, all_states = solved()
    assert states < all_states == 60
    assert pruned.value == pytest.approx(whole.value, abs=1e-4)
    assert objective.value(pruned.occupancy) == pytest.approx(pruned.value)
