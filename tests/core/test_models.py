import re

import dense
import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import metacurl as mc

TABLE = np.random.default_rng(0).integers(4, size=(4, 2, 3))
KERNEL = dense.kernel_of(TABLE, np.full((1, 3), 1 / 3))[0]
DYNAMICS = mc.Dynamics(TABLE, horizon=5, initial=0)
MDP = DYNAMICS.with_noise([0.2, 0.3, 0.5])


def changed(array, index, value):
    array = np.array(array, dtype=np.result_type(array, type(value)))
    array[index] = value
    return array


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: mc.Dynamics(changed(TABLE, (2, 1, 0), 4), 5), "successors[2, 1, 0] is 4, out of"),
        (lambda: mc.Dynamics(changed(TABLE, (2, 1, 0), -1), 5), "successors[2, 1, 0] is -1"),
        (lambda: mc.Dynamics(changed(TABLE, (0, 1, 2), np.nan), 5), "successors[0, 1, 2] is nan"),
        (lambda: mc.Dynamics(TABLE[0], 5), "shape (2, 3)"),
        (lambda: mc.Dynamics([[[0], [0, 0]]], 5), "not a rectangular array"),
        (lambda: mc.Dynamics(TABLE, 0), "horizon must be"),
        (lambda: mc.Dynamics(TABLE, 10**12), "a model needs from 1 to"),
        (lambda: mc.Dynamics([TABLE] * 2, 5), "2 steps on its first axis, but horizon is 5"),
        (lambda: mc.Dynamics(TABLE, 5, 4), "initial is 4"),
        (lambda: mc.Dynamics(TABLE, 5, [0.5, 0, 0, 0]), "initial sums to 0.5"),
        (lambda: mc.Dynamics(TABLE, 5, 0, changed(np.ones((4, 2), bool), 3, False)), "allowed[3]"),
        (lambda: DYNAMICS.with_noise([0.5, 0.6, -0.1]), "law[2] is -0.1"),
        (lambda: DYNAMICS.with_noise(changed(np.full((5, 3), 1 / 3), (4, 0), 1)), "law[4] sums"),
        (lambda: DYNAMICS.with_noise([1, 0]), "law has shape (2,)"),
        (
            lambda: mc.MDP.from_kernel(changed(KERNEL, (3, 1, 2), np.nan), 5),
            "kernel[3, 1, 2] is nan",
        ),
        (
            lambda: mc.MDP.from_kernel([KERNEL, changed(KERNEL, (3, 1), 0)]),
            "kernel[1, 3, 1] sums to 0",
        ),
        (lambda: mc.MDP.from_kernel(sparse.eye(7, 3), 5), "must be [X * A, X]"),
        (lambda: MDP.occupancy(changed(MDP.uniform_policy(), (1, 2, 0), 0.7)), "policy[1, 2] sums"),
        (
            lambda: MDP.occupancy(changed(MDP.uniform_policy(), (1, 2, 0), np.nan)),
            "policy[1, 2, 0]",
        ),
        (lambda: MDP.restricted_to([[1, 0]] * 4).occupancy(MDP.uniform_policy()), "not allowed"),
        (lambda: MDP.best_response(np.ones(4)), "does not broadcast"),
        (lambda: MDP.best_response([1, np.inf]), "cost[1] is inf"),
        (lambda: mc.counts_from_noise(DYNAMICS, [0, 1, 2, 3, 0]), "noise[3] is 3"),
        (lambda: mc.solve(DYNAMICS, mc.objectives.Linear(0)), "with_noise"),
        (lambda: mc.solve(MDP, np.ones((4, 2))), "objectives.Linear"),
        (
            lambda: mc.solve(MDP, mc.objectives.Custom(lambda m: np.nan, np.ones_like)),
            "value is nan",
        ),
        (lambda: mc.from_gymnasium(gymnasium.make("CartPole-v1"), 5), "no transition table"),
    ],
)
def test_bad_input_names_the_place(call, message):
    with pytest.raises(mc.InputError, match=re.escape(message)):
        call()


def test_float32_read_only_and_strided_arrays_work_and_are_not_kept():
    dynamics, _, kernel = dense.random_problem(0)
    policy = dense.random_policy(dynamics, 0)
    expected = dense.occupancy(kernel, dynamics.initial, policy)
    rough = np.asfortranarray(kernel * (1 + 1e-7), np.float32)
    strided = np.repeat(policy.astype(np.float32), 2, axis=1)[:, ::2]
    strided.flags.writeable = False
    mdp = mc.MDP.from_kernel(rough, initial=dynamics.initial.astype(np.float32))
    rough[...] = 0
    assert_allclose(mdp.occupancy(strided), expected, atol=1e-6)
    assert_allclose(mdp.occupancy(strided).sum(axis=(1, 2)), 1, atol=1e-14)


def test_policy_of_inverts_occupancy_and_is_uniform_without_mass():
    policy = dense.random_policy(MDP, 0)
    found = MDP.policy_of(MDP.occupancy(policy))
    assert_allclose(found[0, 0], policy[0, 0])
    assert_allclose(found[0, 1:], 0.5)
    assert_allclose(MDP.occupancy(found), MDP.occupancy(policy))


def charger():
    """State 0 is idle and alone feels the noise; the others count down, at times by two."""
    busy = np.arange(1, 4)
    moves = [
        mc.Moves(0, 0, successor=[0, 2, 3], outcome=[0, 1, 2]),
        mc.Moves(busy, 0, busy - 1, share=0.75),
        mc.Moves(busy, 0, np.maximum(busy - 2, 0), share=0.25),
    ]
    return mc.Dynamics.from_moves(moves, states=4, actions=1, outcomes=3, horizon=5)


def test_moves_build_a_model_without_a_full_table():
    expected = [[0.5, 0, 0.2, 0.3], [1, 0, 0, 0], [0.25, 0.75, 0, 0], [0, 0.25, 0.75, 0]]
    assert_allclose(charger().with_noise([0.5, 0.2, 0.3]).kernel().toarray(), expected)
    with pytest.raises(mc.InputError, match=r"\[0, 0\] has shares that sum to 0"):
        mc.Dynamics.from_moves([mc.Moves(0, 0, 0, 0)], states=1, actions=1, outcomes=2, horizon=1)


def test_joined_groups_move_as_they_would_alone():
    first, first_law, _ = dense.random_problem(0, varying=True, forbid=True)
    second, second_law = charger(), np.tile([0.5, 0.2, 0.3], (5, 1))
    joined = mc.Dynamics.join([first, second], shares=[3, 1])
    flow = joined.with_noise(np.hstack([first_law, second_law])).occupancy(joined.uniform_policy())
    assert_allclose(
        flow[:, :7], 0.75 * first.with_noise(first_law).occupancy(first.uniform_policy())
    )
    alone = second.with_noise(second_law).occupancy(second.uniform_policy())
    assert_allclose(flow[:, 7:, :1], 0.25 * alone)


@pytest.mark.parametrize("model", ["table", "moves"])
def test_sampled_episodes_follow_the_occupancy(model):
    dynamics = (
        charger() if model == "moves" else dense.random_problem(0, outcomes=3, varying=True)[0]
    )
    law, policy = [0.5, 0.2, 0.3], dense.random_policy(dynamics, 0)
    episodes = mc.sample_episodes(dynamics, law, policy, agents=20_000, seed=1)
    seen = np.zeros(dynamics.shape)
    np.add.at(seen, (np.arange(5), episodes.states[:, :-1], episodes.actions), 1 / 20_000)
    assert_allclose(seen, dynamics.with_noise(law).occupancy(policy), atol=0.012)
    assert_allclose(episodes.counts / 20_000, np.tile(law, (5, 1)), atol=0.012)
    again = mc.sample_episodes(dynamics, law, policy, agents=20_000, seed=1)
    assert (again.states == episodes.states).all()


def test_ambiguous_transitions_recover_the_law_by_likelihood():
    # Action 0 cannot tell outcomes 0 and 1 apart, and action 1 cannot tell 1 and 2 apart.
    dynamics, law = mc.Dynamics([[[0, 0, 1], [0, 1, 1]]] * 2, horizon=2), [0.7, 0.05, 0.25]
    log = mc.sample_episodes(dynamics, law, dynamics.uniform_policy(), agents=40_000, seed=0)
    counts = mc.counts_from_transitions(dynamics, log.transitions)
    assert_allclose(counts / 40_000, [law, law], atol=0.012)
    one = mc.counts_from_transitions(dynamics, [[0, 0, 0], [0, 0, 1]], prior=law)
    assert_allclose(one, [[0.7 / 0.75, 0.05 / 0.75, 0], [0, 0, 1]], atol=1e-6)


def test_impossible_transitions_are_refused_and_silent_ones_not_counted():
    log = [[0, 0, 3], [3, 0, 2], [2, 0, 0], [0, 0, 0], [0, 0, 2]]
    expected = mc.counts_from_noise(charger(), [2, -1, -1, 0, 1])
    assert_allclose(mc.counts_from_transitions(charger(), log), expected)
    with pytest.raises(mc.InputError, match=r"transitions\[0, 4\]: no outcome takes state 0"):
        mc.counts_from_transitions(charger(), changed(np.array(log), (4, 2), 1))


@pytest.mark.parametrize(
    "name, best", [("FrozenLake-v1", 0.744190287829), ("CliffWalking-v1", -13)]
)
def test_gymnasium_returns_match_quantecon(name, best):
    environment = gymnasium.make(name)
    mdp, objective = mc.from_gymnasium(environment, horizon=100)
    assert mdp.states == environment.observation_space.n
    assert -mc.solve(mdp, objective).value == pytest.approx(best, abs=1e-11)


def test_an_episode_that_ends_in_a_running_state_earns_no_more():
    class Lever:
        initial_state_distrib = (1.0,)
        P = ({0: [(0.5, 0, 1.0, True), (0.5, 0, 1.0, False)]},)

    assert -mc.solve(*mc.from_gymnasium(Lever(), horizon=3)).value == pytest.approx(1.75)
