"""Plain dense NumPy versions of the sweeps, random models, and the four-rooms grid."""

import numpy as np
from scipy.special import logsumexp

import metacurl as mc


def random_problem(seed, horizon=5, states=7, actions=3, outcomes=4, varying=False, forbid=False):
    """(dynamics, law [N, E], dense kernel [N, X, A, X])"""
    rng = np.random.default_rng(seed)
    successors = rng.integers(states, size=(horizon,) * varying + (states, actions, outcomes))
    allowed = rng.random((states, actions)) < (0.6 if forbid else 2)
    allowed[np.arange(states), rng.integers(actions, size=states)] = True
    initial = rng.dirichlet(np.ones(states))
    law = rng.dirichlet(np.ones(outcomes), horizon)
    dynamics = mc.Dynamics(successors, horizon=horizon, initial=initial, allowed=allowed)
    return dynamics, law, kernel_of(successors, law)


def kernel_of(successors, law):
    tables = np.broadcast_to(successors, (len(law), *successors.shape[-3:]))
    return np.einsum("nxaey,ne->nxay", np.eye(tables.shape[1])[tables], law)


def random_policy(model, seed):
    odds = np.random.default_rng(seed).exponential(size=model.shape) * model.allowed
    return odds / odds.sum(axis=2, keepdims=True)


def occupancy(kernel, initial, policy):
    result, mass = np.empty(policy.shape), initial
    for step in range(len(policy)):
        result[step] = mass[:, None] * policy[step]
        mass = np.einsum("xa,xay->y", result[step], kernel[step])
    return result


def best_response(kernel, cost, allowed):
    actions, values = [], [np.zeros(kernel.shape[1])]
    for step in reversed(range(len(kernel))):
        q = np.where(allowed, cost[step] + kernel[step] @ values[0], np.inf)
        actions.insert(0, q.argmin(axis=1))
        values.insert(0, q.min(axis=1))
    return np.array(actions), np.array(values[:-1])


def mirror_step(kernel, prior, cost):
    policy, value = np.empty(prior.shape), np.zeros(kernel.shape[1])
    for step in reversed(range(len(kernel))):
        q = cost[step] + kernel[step] @ value
        value = -logsumexp(-q, b=prior[step], axis=1)
        policy[step] = prior[step] * np.exp(np.where(prior[step] > 0, value[:, None] - q, 0))
    return policy


def four_rooms():
    moves = [(1, 0), (0, 1), (-1, 0), (0, -1), (0, 0)]
    doors = {(5, 2), (5, 8), (2, 5), (8, 5)}

    def step(state, action, noise):
        x = min(max(state % 11 + moves[action][0] + moves[noise][0], 0), 10)
        y = min(max(state // 11 + moves[action][1] + moves[noise][1], 0), 10)
        return state if 5 in (x, y) and (x, y) not in doors else 11 * y + x

    dynamics = mc.Dynamics.from_function(step, states=121, actions=5, outcomes=5, horizon=40)
    return dynamics.with_noise([0.1, 0.1, 0.1, 0.1, 0.6])
