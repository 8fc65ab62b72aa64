import cvxpy as cp
import dense
import numpy as np
import pytest
from conic import Programme
from numpy.testing import assert_allclose

import metacurl as mc
from metacurl.objectives import Linear, NegativeEntropy, Tracking


def problem(seed):
    dynamics, law, kernel = dense.random_problem(seed, horizon=6, states=9)
    power, risk, noise = np.random.default_rng(seed).random((3, 9, 3))
    return dynamics.with_noise(law), Programme(kernel, dynamics.initial), power, risk, noise


@pytest.mark.parametrize("kind", ["linear", "entropy", "tracking"])
@pytest.mark.parametrize("seed", range(4))
def test_optima_and_prices_match_clarabel(kind, seed):
    mdp, programme, power, risk, noise = problem(seed)
    cost, pairs = noise / 2 - power - risk, programme.pairs
    objective, expression = Linear(cost), cp.sum(pairs @ cost.ravel())
    if kind == "entropy":
        objective += 0.3 * NegativeEntropy()
        expression -= 0.3 * cp.sum(cp.entr(programme.states))
    if kind == "tracking":
        objective += Tracking(noise, 0.7)
        expression += cp.sum_squares(pairs @ noise.ravel() - 0.7)
    even = mdp.occupancy(mdp.uniform_policy())
    cap, budget = (even * power).sum(axis=(1, 2)) + np.linspace(-0.05, 0.3, 6), (even * risk).sum()
    limits = [pairs @ power.ravel() <= cap, cp.sum(pairs @ risk.ravel()) <= budget]
    optimum = programme.minimum(expression, limits)

    found = mc.solve(
        mdp, objective, 1e-7, constraints=[mc.Limit(power, cap), mc.Budget(risk, budget)]
    )
    assert found.value == pytest.approx(optimum, abs=2e-6)
    assert found.value - found.gap <= optimum + 1e-7
    assert max(limits[0].dual_value) > 0.01
    assert_allclose(found.prices[0], limits[0].dual_value, atol=2e-3)
    assert_allclose(found.prices[1], limits[1].dual_value, atol=2e-3)
    flow = mdp.occupancy(found.policy)
    excess = max(0, *((flow * power).sum(axis=(1, 2)) - cap), (flow * risk).sum() - budget)
    assert found.violation == pytest.approx(excess, abs=1e-12)
    assert found.violation < 1e-7 * 6


@pytest.mark.parametrize("unit", [1.0, 1e6])
def test_limits_that_cannot_be_met_say_which_and_by_how_much(unit):
    mdp, _, power, risk, _ = problem(0)
    least = mdp.best_response(np.eye(6)[3][:, None, None] * power).value
    cap = np.where(np.arange(6) == 3, least - 0.125, np.inf)
    limits = [mc.Budget(risk, 100), mc.Limit(unit * power, unit * cap, name="the feeder")]
    with pytest.raises(mc.InfeasibleError, match=r"exceeds the feeder by \S+ at step 3$") as caught:
        mc.solve(mdp, NegativeEntropy(), constraints=limits)
    assert caught.value.excess[1][3] == pytest.approx(0.125 * unit, rel=1e-4)


def test_limits_that_conflict_are_both_named():
    mdp, _, power, _, _ = problem(1)
    with pytest.raises(mc.InputError, match=r"constraints\[0\] by .* and constraints\[1\] by"):
        mc.solve(mdp, Linear(0), constraints=[mc.Limit(power, 0.45), mc.Limit(-power, -0.55)])


def test_a_limit_of_zero_and_a_constant_objective():
    mdp, *_ = problem(2)
    banned = np.eye(3)[1] * np.ones((9, 1))
    for objective in Linear(-banned), Linear(0):
        found = mc.solve(mdp, objective, constraints=[mc.Limit(banned, 0)])
        assert found.occupancy[..., 1].sum(axis=1).max() < 1e-4


def test_slack_limits_cost_nothing():
    mdp, _, power, risk, _ = problem(3)
    found = mc.solve(mdp, Linear(risk), 1e-8, constraints=[mc.Limit(np.stack([power, risk]), 2)])
    assert found.value == pytest.approx(mdp.best_response(risk).value)
    assert found.prices[0].shape == (6, 2) and not found.prices[0].any()


def test_project_moves_only_policies_that_break_a_limit():
    mdp, _, power, _, _ = problem(0)
    greedy = mdp.best_response(-power).policy
    assert_allclose(mc.offline.Projection(mdp, [mc.Limit(power, 1)])(greedy), greedy)
    moved = mdp.occupancy(mc.offline.Projection(mdp, [mc.Limit(power, 0.6)])(greedy))
    assert_allclose((moved * power).sum(axis=(1, 2)), 0.6, atol=1e-3)


@pytest.mark.parametrize("actions", range(2, 10))
def test_a_limit_is_met_when_the_objective_is_zero_but_for_rounding(actions):
    dynamics, law, _ = dense.random_problem(actions, horizon=6, states=1, actions=actions)
    first = np.eye(1, actions)
    solution = mc.solve(
        dynamics.with_noise(law),
        mc.objectives.NegativeEntropy(),
        constraints=[mc.Limit(first, 0.05)],
        max_iterations=500,
    )
    assert solution.occupancy[:, 0, 0].max() < 0.0501
