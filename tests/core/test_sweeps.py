import dense
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import metacurl as mc
from metacurl.model import arithmetic, links

CASES = [
    {},
    {"varying": True},
    {"forbid": True},
    {"varying": True, "forbid": True, "states": 30, "outcomes": 9},
    {"horizon": 1},
    {"states": 1},
    {"actions": 1},
    {"outcomes": 1},
    {"horizon": 4, "states": 4, "actions": 4},
    {"states": 600, "horizon": 3, "actions": 4, "outcomes": 2},
]


def forms(dynamics, law, kernel):
    start = {"initial": dynamics.initial, "allowed": dynamics.allowed}
    yield dynamics.with_noise(law)
    yield mc.MDP.from_kernel(kernel, **start)
    yield mc.MDP.from_kernel(
        [sparse.coo_array(k.reshape(-1, k.shape[-1])) for k in kernel], **start
    )


@pytest.mark.parametrize("case", CASES, ids=str)
@pytest.mark.parametrize("seed", range(2))
def test_sweeps_match_dense_numpy(case, seed):
    dynamics, law, kernel = dense.random_problem(seed, **case)
    policy = dense.random_policy(dynamics, seed)
    cost = np.random.default_rng(seed).normal(size=dynamics.shape) * 3
    actions, values = dense.best_response(kernel, cost, dynamics.allowed)
    for mdp in forms(dynamics, law, kernel):
        expected = dense.occupancy(kernel, dynamics.initial, policy)
        assert_allclose(mdp.occupancy(policy), expected, atol=1e-14)
        expected = dense.mirror_step(kernel, policy, cost)
        assert_allclose(mdp.mirror_step(policy, cost), expected, atol=1e-13)
        assert_allclose(mdp.best_response(cost).values, values, atol=1e-12)
        assert_array_equal(mdp.best_response(cost).actions, actions)
        assert_allclose(mdp.kernel(0).toarray().reshape(kernel[0].shape), kernel[0], atol=1e-15)


@pytest.mark.parametrize("shape", [(), (3,), (7, 1), (7, 3), (5, 1, 1), (5, 7, 1), (5, 1, 3)])
def test_costs_broadcast(shape):
    dynamics, law, kernel = dense.random_problem(0)
    cost = np.random.default_rng(1).normal(size=shape)
    _, values = dense.best_response(kernel, np.broadcast_to(cost, dynamics.shape), True)
    assert_allclose(dynamics.with_noise(law).best_response(cost).values, values, atol=1e-12)


@pytest.mark.parametrize("cost", [0.0, 0.1, -1e12])
def test_ties_go_to_the_lowest_allowed_action(cost):
    dynamics, law, _ = dense.random_problem(3, horizon=30, states=40, forbid=True)
    actions = dynamics.with_noise(law).best_response(cost).actions
    assert (actions == dynamics.allowed.argmax(axis=1)).all()


def test_results_do_not_depend_on_the_thread_count(monkeypatch):
    rng = np.random.default_rng(0)
    dynamics = mc.Dynamics(rng.integers(5000, size=(5000, 4, 5)), horizon=12)
    mdp, cost = dynamics.with_noise(np.full(5, 0.2)), rng.normal(size=(5000, 4))
    results = []
    for threads in "1", "2", "5":
        monkeypatch.setenv("METACURL_THREADS", threads)
        policy = mdp.mirror_step(mdp.uniform_policy(), cost)
        results.append((policy, mdp.occupancy(policy), mdp.best_response(cost).values))
    for other in results[1:]:
        for first, second in zip(results[0], other, strict=True):
            assert_array_equal(first, second)


def test_vector_exp_and_log_match_numpy():
    def exp(numbers):
        arithmetic.exp_of(numbers, 700.0, out := np.empty(len(numbers)))
        return out

    log = arithmetic.log_of
    rng = np.random.default_rng(0)
    exponents = -np.append(rng.uniform(-700, 300, 5000), 10 ** rng.uniform(-18, 0, 5000))
    assert_allclose(exp(exponents), np.exp(exponents), rtol=1e-15)
    assert exp(np.array([0.0, -1e300, -np.inf])).tolist() == [1, 0, 0]
    numbers = np.append(10 ** rng.uniform(-300, 300, 5000), rng.uniform(1, 9, 5000))
    assert_allclose(log(numbers), np.log(numbers), rtol=1e-15)
    assert log(np.array([0.0, 1.0])).tolist() == [-np.inf, 0]


@pytest.mark.parametrize("size", [0, 1, 7, 8, 9, 23, 1000])
def test_array_arithmetic_matches_numpy_at_any_length(size):
    a, b, c = np.random.default_rng(size).normal(size=(3, size))
    assert arithmetic.dot(a, b) == pytest.approx(a @ b)
    assert arithmetic.dot_of_change(a, b, c) == pytest.approx(a @ (b - c))
    assert_allclose(arithmetic.plus(a, 3.0, b), a + 3 * b, atol=1e-14)
    assert_allclose(arithmetic.blend(a, b, 0.25), 0.75 * a + 0.25 * b, atol=1e-14)


def test_a_state_that_all_can_reach_and_a_pair_that_can_reach_all():
    rng, states = np.random.default_rng(0), 301
    kernel = np.eye(states)[rng.integers(states, size=(states, 2))] * 0.9
    kernel[:, :, 5] += 0.1
    kernel[7, 1] = rng.dirichlet(np.ones(states))
    mdp, kernels = mc.MDP.from_kernel(kernel, horizon=4, initial=7), np.array([kernel] * 4)
    policy, cost = dense.random_policy(mdp, 0), rng.normal(size=mdp.shape)
    assert_allclose(mdp.occupancy(policy), dense.occupancy(kernels, mdp.initial, policy))
    assert_allclose(mdp.best_response(cost).values, dense.best_response(kernels, cost, True)[1])


def test_rows_are_not_merged_when_their_hashes_collide(monkeypatch):
    monkeypatch.setattr(links, "scramble", lambda words: words * np.uint64(0))
    dynamics, law, kernel = dense.random_problem(0)
    assert_allclose(dynamics.with_noise(law).kernel(0).toarray(), kernel[0].reshape(21, 7))


def test_pairs_with_the_same_successors_share_a_row():
    assert dense.four_rooms().links.rows < 121 * 5 * 0.7
