import dense
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize

import metacurl as mc
from metacurl import study


def linear_world(seed, episodes=6, still=False):
    """(scenario, dense kernels [T, N, X, A, X], costs [T, N, X, A])"""
    rng = np.random.default_rng(seed)
    steps, states, actions = 4, 5, 3
    successors = rng.integers(states, size=(states, actions, 3))
    dynamics = mc.Dynamics(successors, steps, rng.dirichlet(np.ones(states)))
    laws = rng.dirichlet(np.ones(3), (episodes, steps))[[0] * episodes if still else slice(None)]
    costs = rng.random((episodes, steps, states, actions))
    objectives = list(map(mc.objectives.Linear, costs))
    hints = {"forecasts": objectives[::-1], "contexts": range(episodes)}
    world = study.Scenario(dynamics, laws, objectives, samples=2, seed=seed, **hints)
    return world, np.array([dense.kernel_of(successors, law) for law in laws]), costs


def dense_losses(world, kernels, costs, policies):
    start, each = world.dynamics.initial, zip(kernels, costs, policies, strict=True)
    return np.array([np.vdot(dense.occupancy(k, start, policy), c) for k, c, policy in each])


class Spy:
    """Plays random policies, and spoils each one after it has been played."""

    def __init__(self, dynamics):
        self.dynamics, self.calls = dynamics, []

    def plan(self, **hints):
        self.calls.append(hints)
        self.policy = dense.random_policy(self.dynamics, len(self.calls))
        return self.policy

    def observe(self, objective, counts):
        self.calls.append((objective, counts))
        self.policy[...] = np.nan


def test_the_runner_reveals_an_episode_only_after_the_plan():
    world, *_ = linear_world(0)
    plain, told = Spy(world.dynamics), Spy(world.dynamics)
    study.run(plain, world)
    study.run(told, world, forecasts=True, contexts=True)
    assert plain.calls[::2] == [{}] * 6
    assert told.calls[::2] == [
        {"forecast": e.forecast, "context": e.context} for e in world.episodes
    ]
    for (objective, counts), episode in zip(plain.calls[1::2], world.episodes, strict=True):
        assert objective is episode.objective
        assert counts is episode.counts and not counts.flags.writeable


@pytest.mark.parametrize("seed", range(3))
def test_regret_matches_dense_dynamic_programming(seed):
    world, kernels, costs = linear_world(seed)
    played = study.run(Spy(world.dynamics), world)
    losses = dense_losses(world, kernels, costs, played.policies)
    values = [dense.best_response(k, c, True)[1][0] for k, c in zip(kernels, costs, strict=True)]
    regret = losses - values @ world.dynamics.initial
    assert_allclose(played.regret(), regret)
    assert played.total_regret(warm_up=2) == pytest.approx(regret[2:].sum())
    assert_allclose(played.to_frame()["cumulative_regret"], regret.cumsum())
    others = [dense.random_policy(world.dynamics, 100 + t) for t in range(6)]
    assert_allclose(played.regret(others), losses - dense_losses(world, kernels, costs, others))
    assert_allclose(played.regret(others[0]), played.regret([others[0]] * 6))


def test_the_best_fixed_policy_is_exact_under_one_kernel():
    world, kernels, costs = linear_world(0, still=True)
    least = dense.best_response(kernels[0], costs.sum(axis=0), True)[1][0] @ world.dynamics.initial
    assert world.best_fixed.losses.sum() == pytest.approx(least)
    assert world.best_fixed.gap == 0


@pytest.mark.parametrize("seed", range(3))
def test_the_best_fixed_policy_under_changing_kernels_matches_a_general_optimiser(seed):
    rng = np.random.default_rng(seed)
    dynamics = mc.Dynamics([[[0, 1], [1, 0]], [[1, 1], [0, 1]]], horizon=3)
    laws = [[0.9, 0.1], [0.2, 0.8], [0.2, 0.8]]
    objectives = [mc.objectives.Tracking([[0, 0], [1, 1]], rng.random(3)) for _ in laws]
    world = study.Scenario(dynamics, laws, objectives)

    def total(chances):
        policy = np.stack((chances, 1 - chances), axis=1).reshape(3, 2, 2)
        return sum(episode.loss(policy) for episode in world.episodes)

    least = min(minimize(total, start, bounds=[(0, 1)] * 6).fun for start in rng.random((4, 6)))
    assert world.best_fixed.losses.sum() == pytest.approx(least, abs=1e-3)
    assert world.best_fixed.gap is None


def test_non_stationarity_matches_dense_kernels():
    world, kernels, _ = linear_world(1)
    policies = np.array([dense.random_policy(world.dynamics, t) for t in range(6)])
    kernel, policy = (
        abs(np.diff(each, axis=0)).sum(axis=-1).reshape(5, -1).max(axis=1)
        for each in (kernels, policies)
    )
    measures = study.non_stationarity(world, policies).to_frame().iloc[0]
    assert_allclose(measures, [1 + kernel.sum(), 6, 1 + policy.sum()])


def test_noise_that_moves_no_allowed_pair_is_no_change():
    dynamics = mc.Dynamics([[[0, 0], [0, 1]], [[1, 1], [1, 1]]], 2, allowed=[[1, 0], [1, 1]])
    world = study.Scenario(dynamics, [[1, 0], [0, 1]], mc.objectives.Linear(1.0))
    assert study.non_stationarity(world) == study.NonStationarity(1, 1, 1)


def coin_world(heads):
    dynamics = mc.Dynamics([[[0, 1], [1, 0]]] * 2, horizon=3)
    laws = np.column_stack((heads, 1 - np.array(heads)))
    return study.Scenario(dynamics, laws, mc.objectives.Linear([[0], [1]]), samples=3)


def test_the_oracle_is_greedy_md_curl_restarted_at_the_true_changes():
    world = coin_world([0.9] * 7 + [0.1] * 5 + [0.8] * 8)
    assert study.restart_times(world) == [7, 12]
    expected = []
    for index, episode in enumerate(world.episodes):
        if index in (0, 7, 12):
            learner = mc.GreedyMDCURL(world.dynamics, 2.0)
        expected.append(episode.loss(learner.plan()))
        learner.observe(episode.objective, episode.counts)
    assert_allclose(study.restart_oracle(world, rates=[1e-3, 2.0]).losses, expected)


def test_under_drift_each_piece_holds_its_share_of_the_variation():
    world = coin_world(np.linspace(0, 1, 101))  # a variation of 1 + 2, in steps of 0.02
    assert study.restart_times(world, pieces=7) == [22, 44, 66, 88]


def test_a_recorded_run_has_each_episodes_weights_losses_and_estimate():
    world, *_ = linear_world(0)
    played = study.run(mc.MetaCURL.published(world.dynamics, episodes=6), world)
    weights, losses = played.expert_weights(), played.expert_losses()
    assert_allclose(weights.sum(axis=1), 1)
    assert_array_equal(weights.count(axis=1), 3 * np.arange(1, 7))  # three rates join each time
    # The objective is linear, so the played policy's loss is the experts' weighted mean.
    for t, (estimate, episode) in enumerate(zip(played.estimates(), world.episodes, strict=True)):
        own = episode.objective.value(estimate.occupancy(played.policies[t]))
        assert (weights * losses).iloc[t].sum() == pytest.approx(own)
    with pytest.raises(mc.InputError, match="record=True"):
        study.run(mc.MetaCURL(world.dynamics), world, record=False).expert_weights()


@pytest.mark.parametrize("window", [1, 2, None])
def test_replanning_best_responds_to_the_last_cost_on_its_window(window):
    world, _, costs = linear_world(2)
    played = study.run(study.Replanner(world.dynamics, window), world)
    counts = sum(episode.counts for episode in world.episodes[:5][-(window or 5) :])
    estimate = world.dynamics.with_noise(counts / counts.sum(axis=1, keepdims=True))
    assert_array_equal(played.policies[5].argmax(axis=2), estimate.best_response(costs[4]).actions)


def test_tuning_picks_the_least_regret_of_every_setting():
    world, *_ = linear_world(3, episodes=8)
    tuning = study.tune(world, warm_up=2)
    table = tuning.to_frame().groupby("baseline")["regret"]
    assert table.size().to_dict() == {"greedy": 52, "replan": 4, "replan+forecast": 4}
    assert tuning.best().total_regret(warm_up=2) == pytest.approx(table.min().min())
    assert tuning.best("replan").total_regret(warm_up=2) == pytest.approx(table.min()["replan"])


def test_a_bad_policy_is_refused_with_its_episode():
    world, *_ = linear_world(0)
    learner = Spy(world.dynamics)
    learner.observe = lambda *_: setattr(learner, "plan", lambda: np.ones(world.dynamics.shape))
    with pytest.raises(mc.InputError, match=r"Spy on scenario, episode 2: policy\[0, 0\] sums"):
        study.run(learner, world)
    with pytest.raises(mc.InputError, match=r"\.plan and \.observe"):
        study.run(mc.MetaCURL, world)
