"""The published mode against a dense, loop-by-loop transcription of the four algorithms."""

import math

import dense
import numpy as np
import pytest

import metacurl as mc
from metacurl.online import AdaNormalHedge, KernelEstimator, SleepingEWA, intervals


class World:
    """A small random problem, as plain arrays and as the library's objects."""

    def __init__(self, seed, varying=False, forbid=False):
        self.rng = rng = np.random.default_rng(seed)
        self.N, self.X, self.A, self.E = N, X, A, E = 3, 4, 2, 3
        table = rng.integers(X, size=(N,) * varying + (X, A, E))
        self.g = np.broadcast_to(table, (N, X, A, E))
        allowed = np.ones((X, A), bool)
        allowed[1, 0] = not forbid
        self.uniform = np.broadcast_to(allowed / allowed.sum(axis=1, keepdims=True), (N, X, A))
        self.initial = np.eye(X)[0] if forbid else rng.dirichlet(np.ones(X))
        self.dynamics = mc.Dynamics(table, horizon=N, initial=self.initial, allowed=allowed)

    def episode(self):
        """(value, gradient, the library's objective, counts); some steps have no counts."""
        feature, target = 3 * self.rng.random((self.X, self.A)), self.rng.random(self.N)
        cost = self.rng.random((self.N, self.X, self.A))
        counts = self.rng.poisson(0.6, (self.N, self.E)).astype(float)

        def errors(mu):
            return (mu * feature).sum(axis=(1, 2)) - target

        return (
            lambda mu: (errors(mu) ** 2).sum() + (cost * mu).sum(),
            lambda mu: 2 * errors(mu)[:, None, None] * feature + cost,
            mc.objectives.Tracking(feature, target) + mc.objectives.Linear(cost),
            counts,
        )

    def next_states(self, n, x, a, counts):
        law = counts / counts.sum() if counts.any() else np.full(self.E, 1 / self.E)
        return np.bincount(self.g[n, x, a], law, self.X)

    def kernel(self, counts):
        p = np.zeros((self.N, self.X, self.A, self.X))
        for n, x, a in np.ndindex(p.shape[:3]):
            p[n, x, a] = self.next_states(n, x, a, counts[n])
        return p


def alive(start, episode, scheme):
    k = 0
    while start % 2 ** (k + 1) == 0:
        k += 1
    return scheme == "all" or episode <= start + 2 ** (k + 2)


class Algorithm4:
    def __init__(self, world, rate, mixing=None):
        self.world, self.rate, self.mixing = world, rate, mixing
        self.policy, self.counts, self.k = world.uniform, np.zeros((world.N, world.E)), 0

    def update(self, gradient, counts):
        world = self.world
        self.k += 1
        slope = gradient(dense.occupancy(world.kernel(self.counts), world.initial, self.policy))
        share = 1 / self.k if self.mixing is None else self.mixing
        mixed = (1 - share) * self.policy + share * world.uniform
        self.counts = self.counts + counts
        self.policy = dense.mirror_step(world.kernel(self.counts), mixed, self.rate * slope)


class Algorithm3:
    def __init__(self, world, scheme):
        self.world, self.scheme, self.history, self.regret = world, scheme, [], {}

    def experts(self, n, x, a):
        t = len(self.history) + 1
        pooled = {s: sum(c[n] for c in self.history[s - 1 :]) for s in range(1, t)}
        return {
            s: self.world.next_states(n, x, a, counts)
            for s, counts in pooled.items()
            if counts.any() and alive(s, t, self.scheme)
        }

    def estimate(self):
        p = self.world.kernel(np.zeros((self.world.N, self.world.E)))
        for place in np.ndindex(p.shape[:3]):
            if laws := self.experts(*place):
                odds = [math.exp(self.regret.get((s, place), 0.0)) for s in laws]
                p[place] = np.average(list(laws.values()), axis=0, weights=odds)
        return p

    def update(self, counts):
        p, X = self.estimate(), self.world.X
        for place in np.ndindex(p.shape[:3]):
            if counts[place[0]].any():
                w = (self.world.next_states(*place, counts[place[0]]) + 1 / X) / 2
                for s, q in self.experts(*place).items():
                    own, learner = (-w @ np.log((law + 1 / X) / 2) for law in (q, p[place]))
                    self.regret[s, place] = self.regret.get((s, place), 0.0) + learner - own
        self.history.append(counts)


def normal_hedge(regrets):
    def potential(R, C):
        return math.exp(max(R, 0) ** 2 / (3 * C))

    R, C = sum(regrets), sum(map(abs, regrets))
    return (potential(R + 1, C + 1) - potential(R - 1, C + 1)) / 2


def algorithm1(world, T, episodes, intervals="all", weighting="ewa", mixing=None, **given):
    """Yields each episode's policy, estimate, weights, losses and loss."""
    rates = given.get("rates", [2.0**-j for j in range(math.ceil(math.log2(T) / 2) + 1)])
    scale = given.get("loss_range", world.N)
    eta = given.get("eta", math.sqrt(8 * math.log(T * len(rates)) / T) / scale)
    estimator, boxes, regrets = Algorithm3(world, intervals), {}, {}
    for t, (value, gradient, _, counts) in enumerate(episodes, 1):
        for rate in rates:
            boxes[t, rate], regrets[t, rate] = Algorithm4(world, rate, mixing), []
        boxes = {key: box for key, box in boxes.items() if alive(key[0], t, intervals)}
        p = estimator.estimate()
        mus = [dense.occupancy(p, world.initial, box.policy) for box in boxes.values()]
        if weighting == "ewa":
            odds = np.array([math.exp(eta * sum(regrets[key])) for key in boxes])
        else:
            odds = np.array([normal_hedge([r / scale for r in regrets[key]]) for key in boxes])
        average, policy = np.average(mus, axis=0, weights=odds), world.uniform.copy()
        for n, x in np.ndindex(world.N, world.X):
            if average[n, x].any():
                policy[n, x] = average[n, x] / average[n, x].sum()
        yield policy, p, odds / odds.sum(), [value(mu) for mu in mus], value(average)
        for (key, box), mu in zip(boxes.items(), mus, strict=True):
            regrets[key].append(value(average) - value(mu))
            box.update(gradient, counts)
        estimator.update(counts)


def kernel_of(mdp):
    rows = [mdp.kernel(step).toarray() for step in range(mdp.horizon)]
    return np.reshape(rows, (*mdp.shape, mdp.states))


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        ({}, {}),
        ({"varying": True, "forbid": True}, {"intervals": "geometric"}),
        ({"forbid": True}, {"weighting": "adaptive", "loss_range": 0.05}),
        ({"varying": True}, {"weighting": "adaptive", "intervals": "geometric"}),
        ({}, {"rates": [5.0, 0.3], "eta": 4.0, "mixing": 0.01}),
        ({}, {"loss_range": 0.1, "mixing": 0.0}),
    ],
)
def test_metacurl_agrees_with_the_transcription(model, settings):
    world, T = World(len(settings), **model), 14
    episodes = [world.episode() for _ in range(T)]
    learner = mc.MetaCURL.published(world.dynamics, episodes=T, **settings)
    for episode, expected in zip(episodes, algorithm1(world, T, episodes, **settings), strict=True):
        policy, seen = learner.plan(), learner.observe(*episode[2:])
        weights, losses = list(seen.weights.values()), list(seen.losses.values())
        found = policy, kernel_of(seen.estimate), weights, losses, seen.loss
        for ours, theirs in zip(found, expected, strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-10)


@pytest.mark.parametrize("mixing", [None, 0.05])
def test_greedy_agrees_with_the_transcription(mixing):
    world = World(7, varying=True, forbid=True)
    learner, box = mc.GreedyMDCURL(world.dynamics, 0.7, mixing), Algorithm4(world, 0.7, mixing)
    for _ in range(12):
        np.testing.assert_allclose(learner.plan(), box.policy, rtol=0, atol=1e-10)
        _, gradient, objective, counts = world.episode()
        learner.observe(objective, counts)
        box.update(gradient, counts)


def test_joined_groups_are_estimated_as_they_would_be_apart():
    worlds = World(0), World(1)
    joined = KernelEstimator(mc.Dynamics.join([world.dynamics for world in worlds]))
    apart = [Algorithm3(world, "all") for world in worlds]
    for world in worlds:
        world.X = 8  # the smoothing of Eq. 12 is over all states
        world.g = np.concatenate((world.g, world.g), axis=1)
    for _ in range(6):
        counts = [world.rng.poisson(0.4, (3, 3)).astype(float) for world in worlds]
        joined.update(np.hstack(counts))
        for estimator, own in zip(apart, counts, strict=True):
            estimator.update(own)
    kernel = kernel_of(joined.estimate())
    np.testing.assert_allclose(kernel[:, :4, :, :4], apart[0].estimate()[:, :4, :, :4], atol=1e-12)
    np.testing.assert_allclose(kernel[:, 4:, :, 4:], apart[1].estimate()[:, :4, :, :4], atol=1e-12)


def test_geometric_intervals_keep_logarithmically_many_starts():
    for t in (1, 5, 100, 1000, 4097):
        starts = [s for s in range(1, t + 1) if intervals.is_alive(s, t, "geometric")]
        assert math.log2(t) <= len(starts) <= 3 * math.ceil(math.log2(t) + 1)


def test_ewa_meets_its_regret_bound():
    """Hoeffding's lemma: regret <= sqrt(T log(K) / 2) for losses in [0, 1]."""
    names, T = list("abcde"), 400
    rule, totals, paid = SleepingEWA(math.sqrt(8 * math.log(5) / T)), np.zeros(5), 0.0
    for _ in range(T):
        weights = rule.weights(names)
        losses = (weights >= np.median(weights)).astype(float)
        rule.update(names, losses, weights @ losses)
        totals, paid = totals + losses, paid + weights @ losses
    assert paid - totals.min() <= math.sqrt(T * math.log(5) / 2)


@pytest.mark.parametrize("rule", [SleepingEWA(1.0), AdaNormalHedge()])
def test_a_sleeping_expert_keeps_its_regret(rule):
    rule.update(["a", "b"], np.array([0.0, 1.0]), 0.5)
    before = rule.weights(["a", "b"])
    rule.update(["c"], np.array([7.0]), 7.0)
    assert rule.weights(["a", "b"]).tolist() == before.tolist()


def test_a_run_that_cannot_fit_is_pointed_to_geometric_intervals(monkeypatch):
    monkeypatch.setattr(intervals, "machine_memory", lambda: 2**30)
    dynamics = dense.random_problem(0, horizon=40, states=100)[0]
    with pytest.raises(mc.InputError, match='intervals="geometric"'):
        mc.MetaCURL.published(dynamics, episodes=5000)
    mc.MetaCURL.published(dynamics, episodes=5000, intervals="geometric")
