import dense
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chi2

import metacurl as mc
from metacurl import study
from metacurl.study.jobs import signature
from metacurl.study.scenarios.processes import Variant, daily_waves

WALK = mc.Dynamics([[[0, 1]], [[1, 1]]], horizon=3)
COST = mc.objectives.Linear([[0], [1]])


@pytest.mark.parametrize("name", study.SCENARIOS)
def test_a_seed_fixes_a_variant_with_a_convex_objective(name):
    first, again, other = (study.scenario(name, 12, seed) for seed in (3, 3, 4))
    assert signature(first) == signature(again) != signature(other)
    mc.objectives.check_objective(first.episodes[-1].objective, first.episodes[-1].mdp, trials=4)
    assert len(study.scenario(name, 1)) == 1


@pytest.mark.parametrize(
    ("name", "noise_changes", "objective_changes"),
    [
        ("maze-still", [0], [0]),
        ("maze-wind", [3, 4, 5], [0]),
        ("maze-goals", [0], [3, 4, 5]),
        ("maze-alternating", [0], [59]),
        ("tanks-slow", [59], [59]),
        ("tanks-fast", [59], [59]),
        ("queue", [3, 4, 5], [59]),
        ("random-drift", [59], [59]),
        ("random-fresh", [0], [59]),
    ],
)
def test_each_family_changes_as_its_name_says(name, noise_changes, objective_changes):
    world = study.scenario(name, 60, seed=1)
    occupancy = world.episodes[0].mdp.occupancy(dense.random_policy(world.dynamics, 0))
    values = [episode.objective.value(occupancy) for episode in world.episodes]
    assert np.count_nonzero(study.kernel_changes(world)) in noise_changes
    assert np.count_nonzero(np.diff(values)) in objective_changes
    assert all(e.forecast.value(occupancy) != e.objective.value(occupancy) for e in world.episodes)


def test_five_seeds_cover_the_numbers_of_samples():
    samples = [study.scenario("queue", 1, seed).episodes[0].counts[0].sum() for seed in range(5)]
    assert sorted(samples) == [1, 2, 5, 10, 25]


def test_four_rooms_starts_as_the_published_grid():
    first = study.scenario("four-rooms", 20)
    episode, policy = first.episodes[0], dense.random_policy(first.dynamics, 0)
    assert_allclose(episode.mdp.occupancy(policy), dense.four_rooms().occupancy(policy), atol=1e-14)
    assert first.optimum.losses[0] == pytest.approx(83.17653, abs=4e-3)  # by Clarabel


def test_weekends_are_labelled():
    labels = [episode.context for episode in study.scenario("tanks-weekly", 70).episodes]
    assert set(labels[5::7] + labels[6::7]) == {"weekend"}
    assert 40 < labels.count("weekday") <= 50


def test_the_hostile_scenario_punishes_following_the_last_objective_or_the_forecast():
    world = study.scenario("hostile", 200, samples=25)
    for forecasts in (False, True):
        played = study.run(study.Replanner(world.dynamics), world, forecasts=forecasts)
        assert (
            played.total_regret("fixed")
            > 0.3 * (world.best_fixed.losses - world.optimum.losses).sum()
        )


def test_drift_and_daily_waves_have_unit_variance():
    paths = Variant("", 2000, 1, np.random.default_rng(0)).drift(10, 50)
    assert paths.var() == pytest.approx(1, abs=0.06)
    assert_allclose((daily_waves(24, 3) ** 2).sum(axis=0), 1)


def test_counts_follow_each_steps_law():
    dynamics, law, _ = dense.random_problem(0)
    world = study.Scenario(dynamics, [law] * 400, mc.objectives.Linear(1.0), samples=5, seed=1)
    seen, expected = sum(episode.counts for episode in world.episodes), 2000 * law
    assert chi2.sf(((seen - expected) ** 2 / expected).sum(), law.size - len(law)) > 1e-3


def test_the_mean_gust_is_the_wind():
    world = study.drone_scenario([[[0.3, -0.6], [0, 0]]])
    grid, stay = world.grid, np.broadcast_to(np.eye(5)[4], world.dynamics.shape)
    mass = world.episodes[0].mdp.starting_from(6 * grid.width + 5).occupancy(stay)[1, :, 4]
    y, x = np.divmod(np.arange(len(mass)), grid.width)
    assert_allclose([mass @ x, mass @ y], [5.3, 5.4])


def test_no_drone_enters_an_obstacle():
    world = study.scenario("drones", 1)
    occupancy = world.episodes[0].mdp.occupancy(world.dynamics.uniform_policy())
    assert_array_equal(occupancy.sum(axis=(0, 2)) == 0, world.grid.walls.ravel())


def test_other_hints_keep_the_optimum_and_leave_the_original():
    world = study.Scenario(WALK, [[0.5, 0.5]] * 2, COST)
    best, other = world.optimum, world.with_contexts(["a", "b"]).with_forecasts(COST)
    assert other.optimum is best
    assert (other.has_contexts, other.has_forecasts) == (True, True)
    assert (world.has_contexts, world.has_forecasts) == (False, False)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: study.Scenario(WALK, [[1, 0], [0.5, 0.6]], COST), r"laws\[1\] sums to 1.1"),
        (lambda: study.Scenario(WALK, [], COST), "number of laws"),
        (lambda: study.Scenario(WALK, [[1, 0]], [COST] * 2), "2 entries, but there are 1"),
        (lambda: study.Scenario(WALK, [[1, 0]], [None]), r"objectives\[0\] must have"),
        (lambda: study.Scenario(WALK, [[1, 0]], mc.objectives.Linear([1, 2])), r"ves\[0\]: cost"),
        (lambda: study.Scenario(WALK, [[1, 0]], COST, samples=0), "samples must be"),
        (lambda: study.Scenario(WALK, [[1, 0]], COST, counts=[[[1, 0]]]), "counts has shape"),
        (lambda: study.Scenario(WALK.with_noise([1, 0]), [[1, 0]], COST), "must be a Dynamics"),
        (lambda: study.scenario("maze"), "no scenario 'maze' .did you mean \"maze-still"),
        (lambda: study.scenario("queue", seed=-1), "seed is -1"),
        (lambda: study.drone_scenario([[[0, 2]]]), r"wind\[0, 0, 1\] is 2"),
        (lambda: study.Grid.from_text(["..", "."]), "one length"),
    ],
)
def test_bad_scenarios_are_refused(make, message):
    with pytest.raises(mc.InputError, match=message):
        make()
