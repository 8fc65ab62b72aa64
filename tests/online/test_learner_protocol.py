"""What holds for every learner: saving, refusals, limits, and awkward but valid input."""

import gc
import subprocess
import sys
import weakref
from pathlib import Path

import dense
import numpy as np
import pytest

import metacurl as mc
from metacurl import online
from metacurl.objectives import KL, Custom, Linear, NegativeEntropy, Tracking
from metacurl.online import threads
from metacurl.online.state import within

FIXTURES = Path(__file__).parent
LEARNERS = {
    "default": mc.MetaCURL,
    "greedy": lambda dynamics: mc.GreedyMDCURL(dynamics, learning_rate=0.5),
    "published": lambda dynamics: mc.MetaCURL.published(dynamics, 9, rates=[1, 0.25]),
    "adaptive": lambda dynamics: mc.MetaCURL.published(
        dynamics, 9, intervals="geometric", weighting="adaptive", mixing=0.1
    ),
}
every_learner = pytest.mark.parametrize("make", LEARNERS.values(), ids=LEARNERS)


def small(**options):
    return dense.random_problem(0, **options)[0]


def episode(dynamics, seed):
    rng = np.random.default_rng(seed)
    features = np.random.default_rng(0).random(dynamics.shape[1:])
    objective = Tracking(features, rng.random(dynamics.horizon))
    return objective, rng.poisson(1.0, (dynamics.horizon, dynamics.outcomes))


def trained(make, dynamics, episodes=3):
    learner = make(dynamics)
    for seed in range(episodes):
        learner.observe(*episode(dynamics, seed))
    return learner


def assert_same_state(first, second):
    assert first.keys() == second.keys()
    for name in first:
        np.testing.assert_array_equal(first[name], second[name], err_msg=name)


def joined():
    return mc.Dynamics.join([small(varying=True, forbid=True), small(states=3, outcomes=12)])


@every_learner
def test_a_loaded_learner_goes_on_bit_for_bit(make, tmp_path):
    dynamics, path = joined(), tmp_path / "learner.npz"
    steady, interrupted = make(dynamics), make(dynamics)
    for day in range(7):
        hints = {
            "forecast": episode(dynamics, 50 + day)[0] if day % 3 else None,
            "initial": np.random.default_rng(day).dirichlet(np.ones(dynamics.states)),
            "context": [None, "odd", "even"][day % 3],
        }
        np.testing.assert_array_equal(steady.plan(**hints), interrupted.plan(**hints))
        if day % 2:
            interrupted.save(path)
            interrupted = mc.load(path)
        rounds = [each.observe(*episode(dynamics, day)) for each in (steady, interrupted)]
        assert rounds[0].weights == rounds[1].weights and rounds[0].losses == rounds[1].losses
        if day % 2 == 0:
            interrupted.save(path)
            interrupted = mc.load(path)
    assert type(interrupted) is type(steady)
    assert_same_state(steady.export(), interrupted.export())


@every_learner
def test_the_built_in_parts_pass_the_checker(make):
    online.check_learner(lambda: make(joined()))


def test_the_forecast_planner_passes_the_checker():
    online.check_learner(lambda: mc.MetaCURL(joined(), experts=online.ForecastPlanner(10)))


class Unseeded(online.PooledEstimator):
    def update(self, counts, context):
        super().update(counts + np.random.default_rng().random(counts.shape))


class FadingOnReading(online.PooledEstimator):
    def estimate(self, context):
        self.counts = 0.9 * self.counts + 0.1
        return super().estimate()


class Unlisted(online.PooledEstimator):
    state = ()


class HoldingObjects(online.PooledEstimator):
    state, extra = ("counts", "extra"), None


@pytest.mark.parametrize(
    ("estimator", "fault"),
    [
        (Unseeded, "episode 2, two new learners"),
        (FadingOnReading, "a plan that was dropped"),
        (Unlisted, "episode 2, a restored learner"),
        (HoldingObjects, "estimator/extra holds Python objects"),
    ],
)
def test_the_checker_names_each_broken_promise(estimator, fault):
    with pytest.raises(mc.InputError, match=fault):
        online.check_learner(lambda: mc.MetaCURL(small(), estimator=estimator(small())))


@pytest.mark.parametrize(
    "name", ["format1/default", "format1/greedy", "format1/published", "format2/default"]
)
def test_files_of_each_format_load_whole(name):
    """Each was saved after three episodes and a plan, so it holds that plan too."""
    learner = mc.load(FIXTURES / f"{name}.npz")
    with np.load(FIXTURES / f"{name}.npz") as file:
        stored = within("arrays/state", dict(file))
    loaded = learner.export()
    for key, array in stored.items():  # a migration may only add to an array
        np.testing.assert_array_equal(loaded[key][tuple(map(slice, array.shape))], array, key)
    if "default" in name:
        assert learner.weighting.prior == mc.MetaCURL(learner.dynamics).weighting.prior
    assert learner.episode == 3
    result = learner.observe(*episode(learner.dynamics, 3))
    assert sum(result.weights.values()) == pytest.approx(1)
    np.testing.assert_allclose(learner.plan().sum(axis=2), 1)
    np.testing.assert_allclose(learner.plan(episode(learner.dynamics, 4)[0]).sum(axis=2), 1)


def test_an_export_is_a_copy_and_fits_only_its_own_kind():
    learner = trained(mc.MetaCURL, small())
    before = learner.export()
    for array in learner.export().values():
        array[...] = 0
    for other in (mc.MetaCURL(small(states=4)), LEARNERS["greedy"](small())):
        with pytest.raises(mc.InputError, match="this state is for"):
            learner.restore(other.export())
    lacking = mc.MetaCURL(small()).export()
    del lacking["weighting/gap"]
    with pytest.raises(mc.InputError, match="incomplete"):
        learner.restore(lacking)
    assert_same_state(before, learner.export())


@every_learner
def test_only_the_last_plan_counts(make):
    dynamics = small()
    once, often, never = (trained(make, dynamics) for _ in range(3))
    often.plan(forecast=episode(dynamics, 9)[0], initial=2, context="other")
    np.testing.assert_array_equal(often.plan(), once.plan())
    often.plan().fill(0)
    for learner in (once, often, never):
        learner.observe(*episode(dynamics, 4))
    assert_same_state(once.export(), often.export())
    assert_same_state(once.export(), never.export())


def failing_after(calls, objective):
    """An objective whose value turns NaN. `made` counts the calls."""

    def value(occupancy):
        value.made += 1
        return objective.value(occupancy) if value.made <= calls else np.nan

    value.made = 0
    return Custom(value, objective.gradient), value


@every_learner
def test_an_objective_that_turns_nan_at_any_point_changes_nothing(make):
    dynamics = small()
    learner, twin = trained(make, dynamics), trained(make, dynamics)
    objective, counts = episode(dynamics, 5)
    sound, counter = failing_after(np.inf, objective)
    twin.observe(sound, counts)
    before = learner.export()
    for calls in (0, counter.made // 2, counter.made - 1):
        with pytest.raises(mc.InputError, match="nan"):
            learner.observe(failing_after(calls, objective)[0], counts)
        assert_same_state(before, learner.export())
    learner.observe(sound, counts)
    assert_same_state(twin.export(), learner.export())


GOOD, ONES = Linear(1.0), np.ones((5, 4))
REFUSED = {
    r"counts\[0, 0\] is -1": lambda learner: learner.observe(GOOD, -ONES),
    r"counts\[0, 0\] is nan": lambda learner: learner.observe(GOOD, ONES * np.nan),
    "counts has shape": lambda learner: learner.observe(GOOD, ONES.T),
    "either counts or transitions": lambda learner: learner.observe(GOOD),
    "objective must have": lambda learner: learner.observe(ONES, ONES),
    "cost has shape": lambda learner: learner.observe(Linear(np.ones(11)), ONES),
    "forecast must have": lambda learner: learner.plan(forecast=ONES),
    "initial sums to": lambda learner: learner.plan(initial=np.ones(7)),
    "initial is 7": lambda learner: learner.plan(initial=7),
    "context must be": lambda learner: learner.plan(context=[1]),
    "must be a list": lambda learner: learner.plan(constraints=mc.Budget(1.0, 9)),
    "no policy meets": lambda learner: learner.plan(constraints=[mc.Budget([1, 2, 3], 1)]),
}


@every_learner
def test_a_refused_call_names_its_fault_and_changes_nothing(make):
    learner = trained(make, small())
    learner.plan(initial=1, context="kept")
    before = learner.export()
    for message, call in REFUSED.items():
        with pytest.raises(mc.InputError, match=message):
            call(learner)
        assert_same_state(before, learner.export())


def test_an_episode_past_the_last_is_refused():
    learner = trained(LEARNERS["published"], small(), episodes=9)
    for call in (learner.plan, lambda: learner.observe(GOOD, ONES)):
        with pytest.raises(mc.InputError, match="episode 10 is past episodes=9"):
            call()
    assert learner.episode == 9


@pytest.mark.parametrize(
    "settings",
    [
        {"episodes": 0}, {"intervals": "some"}, {"weighting": "best"}, {"rates": [1, 1]},
        {"rates": [-1]}, {"rates": []}, {"eta": -1}, {"eta": 1, "weighting": "adaptive"},
        {"loss_range": 0}, {"mixing": 2}, {"base_learner": 3},
        {"estimator": online.KernelEstimator}, {"base_learner": lambda dynamics, rate: None},
    ],
)  # fmt: skip
def test_bad_settings_are_refused(settings):
    with pytest.raises(mc.InputError, match=next(iter(settings)).replace("_", ".")):
        mc.MetaCURL.published(small(), **{"episodes": 5} | settings)


@every_learner
def test_every_proposal_meets_the_limits(make):
    dynamics, first_action = small(), np.tile([1.0, 0, 0], (7, 1))
    learner, wish = make(dynamics), Linear(-first_action)
    for day in range(3):
        policy = learner.plan(wish if day else None, constraints=[mc.Limit(first_action, 0.2)])
        result = learner.observe(wish, ONES)
        assert result.estimate.occupancy(policy)[..., 0].sum(axis=1).max() <= 0.2 + 1e-3
        assert min(result.losses.values()) >= -5 * (0.2 + 1e-3)


@every_learner
@pytest.mark.parametrize(
    "sizes", [(1, 4, 2, 3), (3, 1, 2, 2), (3, 4, 1, 2), (3, 3, 3, 3), (2, 3, 2, 1), (1, 1, 1, 1)]
)
def test_degenerate_sizes_and_objectives_work(make, sizes):
    dynamics = dense.random_problem(1, *sizes)[0]
    learner, last_step = make(dynamics), np.zeros(dynamics.shape)
    last_step[-1] = np.random.default_rng(0).random(dynamics.shape[1:])
    counts = np.broadcast_to(np.float32(0.5), (sizes[0], sizes[3]))  # read-only, not contiguous
    for objective in (
        Linear(0.0), 0 * NegativeEntropy() + 3, Linear(2.0), Linear(last_step),
        1e12 * episode(dynamics, 0)[0], Linear(1e12 * last_step), NegativeEntropy("pairs"),
    ):  # fmt: skip
        np.testing.assert_allclose(learner.plan(forecast=objective).sum(axis=2), 1)
        assert np.isfinite(learner.observe(objective, counts * (learner.episode % 3)).loss)
    assert learner.plan().shape == dynamics.shape


@every_learner
def test_imitation_works_when_the_target_is_zero_where_the_true_noise_never_goes(make):
    successors = np.zeros((3, 2, 2), int)
    successors[:, 1, 0], successors[..., 1] = 1, 2
    dynamics = mc.Dynamics(successors, horizon=4)
    truth = dynamics.with_noise([1, 0])
    objective, learner = KL(truth.occupancy(np.tile([0.9, 0.1], (3, 1)))), make(dynamics)
    for _ in range(8):
        assert np.isfinite(learner.observe(objective, np.tile([5, 0], (4, 1))).loss)
    first, last = (
        objective.value(truth.occupancy(p)) for p in (truth.uniform_policy(), learner.plan())
    )
    assert last < 0.8 * first


@every_learner
def test_no_objective_outlives_its_call(make):
    learner = trained(make, small())
    objective, counts = episode(learner.dynamics, 7)
    features = weakref.ref(objective.form(learner.dynamics.shape).terms[0].reading)
    learner.plan(forecast=objective)
    result = learner.observe(objective, counts)
    learner.plan(forecast=objective)
    del objective
    gc.collect()
    assert features() is None and "Round(loss=" in repr(result)


@every_learner
def test_threads_change_nothing(make, monkeypatch):
    monkeypatch.setattr(threads, "PAIRS_FOR_THREADS", 0)
    states = []
    for count in ("1", "3"):
        monkeypatch.setenv("METACURL_THREADS", count)
        states.append(trained(make, small(), episodes=5).export())
    assert_same_state(*states)


@every_learner
def test_transitions_that_reveal_the_noise_teach_what_counts_do(make):
    dynamics = mc.Dynamics((np.arange(5)[:, None, None] + [[0, 1, 2], [1, 2, 3]]) % 5, horizon=4)
    by_counts, by_moves = make(dynamics), make(dynamics)
    for seed in range(3):
        log = mc.sample_episodes(dynamics, [0.6, 0.3, 0.1], by_counts.plan(), agents=6, seed=seed)
        by_counts.observe(GOOD, log.counts)
        by_moves.observe(GOOD, transitions=log.transitions)
    kernels = (learner.estimate().kernel(1).toarray() for learner in (by_counts, by_moves))
    np.testing.assert_allclose(*kernels, atol=1e-3)


def test_importing_the_learners_stays_light():
    heavy = "{'pandas', 'matplotlib', 'scipy.stats'}"
    code = f"import sys, metacurl.online; sys.exit(bool({heavy} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)
