"""The default learner, against optima that the solver or a best response certifies."""

import runpy
from pathlib import Path

import dense
import numpy as np
import pytest

import metacurl as mc
from metacurl import online
from metacurl.objectives import Linear, Tracking

DYNAMICS, LAW, _ = dense.random_problem(3, horizon=6, states=8)
TRUTH, COUNTS = DYNAMICS.with_noise(LAW), 1e6 * LAW
RNG = np.random.default_rng(0)
FEATURES, COSTS = RNG.random((8, 3)), RNG.random((8, 8, 3))


def relative_regrets(objectives, forecasts=None, labels=None, learner=None):
    """Each episode's regret, as a share of the uniform policy's."""
    learner, found = learner or mc.MetaCURL(DYNAMICS), []
    for day, objective in enumerate(objectives):
        policy = learner.plan(forecasts and forecasts[day], context=labels and labels[day])
        loss, uniform = (
            objective.value(TRUTH.occupancy(p)) for p in (policy, TRUTH.uniform_policy())
        )
        best = mc.solve(TRUTH, objective).value
        found.append((loss - best) / (uniform - best))
        learner.observe(objective, COUNTS)
    return np.array(found)


def goal(state):
    return Tracking(np.eye(8)[state, :, None], 1.0)


@pytest.mark.parametrize("period", [1, 2, 7])
def test_a_periodic_objective_is_learnt(period):
    assert relative_regrets([goal(day % period) for day in range(40)])[-10:].max() < 0.02


def test_a_moved_goal_costs_one_episode():
    regrets = relative_regrets([goal(day // 12) for day in range(36)])
    assert np.delete(regrets, [0, 12, 24]).max() < 0.1


def test_a_steady_trend_is_extrapolated():
    objectives = [
        Tracking(FEATURES, 0.5 + 0.15 * np.sin(0.7 * day + np.arange(6))) for day in range(30)
    ]
    assert relative_regrets(objectives)[-10:].max() < 0.01


def test_a_true_forecast_is_followed_from_the_start():
    objectives = [Linear(cost) for cost in COSTS]
    assert relative_regrets(objectives, objectives)[1:].max() < 0.01


def test_a_misleading_forecast_is_outvoted():
    assert (
        relative_regrets([goal(1)] * 20, [goal(day % 3 + 2) for day in range(20)])[10:].max() < 0.02
    )


@pytest.mark.parametrize("true, name", [(True, "forecast"), (False, "doubted forecast")])
def test_a_forecast_that_says_nothing_is_doubted(true, name):
    learner, states = mc.MetaCURL(DYNAMICS), np.random.default_rng(0).integers(1, 8, size=24)
    for state in states:
        learner.plan(goal(state))
        weights = learner.observe(goal(state if true else 0), COUNTS).weights
    assert [each for each in weights if each in ("forecast", "doubted forecast")] == [name]


@pytest.mark.parametrize("error", [0.05, 1e-6, 0])
def test_a_forecast_of_a_sudden_change_is_believed(error):
    objectives = [goal(day // 15) for day in range(16)]
    noisy = [each + Linear(error * COSTS[day % 8]) for day, each in enumerate(objectives)]
    assert relative_regrets(objectives, noisy)[15] < 0.1
    learner, rng = mc.MetaCURL(DYNAMICS), np.random.default_rng(0)
    for day in range(15):  # with few samples, the experts' records stay close
        learner.plan(noisy[day])
        learner.observe(objectives[day], rng.multinomial(20, LAW))
    model = learner.estimate()
    loss, uniform = (
        objectives[15].value(model.occupancy(policy))
        for policy in (learner.plan(noisy[15]), model.uniform_policy())
    )
    best = mc.solve(model, objectives[15]).value
    assert loss - best < 0.05 * (uniform - best)


def test_a_constant_bias_in_the_forecast_is_corrected():
    costs = np.random.default_rng(1).random((24, 8, 3))
    objectives, forecasts = (list(map(Linear, each)) for each in (costs, costs + 2 * COSTS[0]))
    assert relative_regrets(objectives, forecasts)[12:].mean() < 0.02


def test_a_forecast_in_other_units_is_followed():
    costs = np.random.default_rng(1).random((24, 8, 3))
    objectives, forecasts = (list(map(Linear, each)) for each in (costs, 1000 * costs))
    assert relative_regrets(objectives, forecasts)[12:].mean() < 0.01


def test_a_forecast_that_has_come_right_is_soon_trusted_again():
    costs = np.random.default_rng(1).random((60, 8, 3))
    guesses = np.concatenate((1 - costs[:40], costs[40:]))
    assert relative_regrets(*(list(map(Linear, c)) for c in (costs, guesses)))[50:].mean() < 0.05


def test_labels_in_no_order_pick_out_their_objectives():
    kinds = np.random.default_rng(1).integers(3, size=50).tolist()
    assert relative_regrets([goal(kind) for kind in kinds], labels=kinds)[-15:].mean() < 0.05


def test_the_last_plan_serves_another_start():
    learner = mc.MetaCURL(DYNAMICS.starting_from(0))
    for _ in range(3):
        learner.observe(goal(5), COUNTS)
    there = TRUTH.starting_from(3)
    loss, uniform = (
        goal(5).value(there.occupancy(p)) for p in (learner.plan(initial=3), there.uniform_policy())
    )
    best = mc.solve(there, goal(5)).value
    assert loss - best < 0.15 * (uniform - best)  # it was made for another start, so not 0


@pytest.mark.parametrize(("factor", "constant"), [(2.0**20, 0), (2.0**-20, 0), (1, 1e9)])
def test_scale_and_shift_change_nothing(factor, constant):
    plain, changed, rng = mc.MetaCURL(DYNAMICS), mc.MetaCURL(DYNAMICS), np.random.default_rng(2)
    for day in range(12):
        objective, guess = (Tracking(FEATURES, rng.random(6)) for _ in range(2))
        hints = (guess, factor * guess + constant) if day % 2 else (None, None)
        np.testing.assert_allclose(plain.plan(hints[0]), changed.plan(hints[1]), atol=1e-6)
        counts = rng.multinomial(3, LAW)
        plain.observe(objective, counts)
        changed.observe(factor * objective + constant, counts)


def test_the_state_stops_growing_though_every_label_is_new():
    dynamics = dense.random_problem(0, 2, 2, 2, 2)[0]
    learner, sizes = mc.MetaCURL(dynamics), []
    for day in range(30):
        learner.observe(Linear([day % 2, 0.5]), np.eye(2), context=f"day {day:02}")
        sizes.append(sum(array.nbytes for array in learner.export().values()))
    assert len(set(sizes[15:])) == 1


def test_adahedge_has_no_scale_and_follows_a_new_leader():
    rules = online.AdaHedge(), online.AdaHedge()
    for day in range(120):
        losses = np.array([0.0, 1.0] if day < 30 else [1.0, 0.0])
        for rule, scale in zip(rules, (1, 2.0**-40), strict=True):
            rule.update("ab", scale * losses, scale * (rule.weights("ab") @ losses))
        np.testing.assert_allclose(rules[0].weights("ab"), rules[1].weights("ab"), rtol=1e-12)
    assert rules[0].weights("ab")[1] > 0.99


def test_adahedge_tells_close_experts_apart_soon_after_an_upheaval():
    rule = online.AdaHedge()
    for losses in np.array([[1000, 0], [0, 1000], *[[0, 1]] * 40], float):
        rule.update("ab", losses, rule.weights("ab") @ losses)
    assert rule.weights("ab")[0] > 0.9


def test_the_forecast_planner_keeps_no_plan(tmp_path):
    planned, unplanned = (mc.MetaCURL(DYNAMICS, experts=online.ForecastPlanner(50)) for _ in "ab")
    assert relative_regrets([goal(1)] * 3, [goal(1)] * 3, learner=planned)[1:].max() < 0.01
    for _ in range(3):
        unplanned.observe(goal(1), COUNTS)
    np.testing.assert_array_equal(planned.plan(goal(2)), unplanned.plan(goal(2)))
    assert not any("experts" in name or "policy" in name for name in planned.export())
    planned.save(tmp_path / "state")
    assert mc.load(tmp_path / "state").experts.iterations == 50
    with pytest.raises(mc.InputError, match="needs plan"):
        planned.plan()


class LastCounts(online.ArrayState):
    state = ("counts", "label")

    def __init__(self):
        self.counts, self.label = np.zeros(LAW.shape), ""

    def estimate(self, context):
        return DYNAMICS.with_noise(DYNAMICS.law_from_counts(self.counts))

    def update(self, counts, context):
        self.counts[...], self.label = counts, context


def test_an_own_part_is_saved_undone_and_passed_again(tmp_path):
    learner = mc.MetaCURL(DYNAMICS, estimator=LastCounts())
    learner.plan(context="Søndag / 3")
    learner.observe(goal(1), COUNTS)
    calls = iter([0.0] * 5 + [np.nan] * 99)  # it fails once the estimator has been updated
    with pytest.raises(mc.InputError):
        fickle = mc.objectives.Custom(lambda _: next(calls), lambda mu: mu)
        learner.observe(fickle, 2 * COUNTS, context="other")
    learner.save(tmp_path / "state")
    with pytest.raises(mc.InputError, match="your own LastCounts: pass estimator="):
        mc.load(tmp_path / "state")
    loaded = mc.load(tmp_path / "state", estimator=LastCounts())
    assert loaded.estimator.label == "Søndag / 3" and (loaded.estimator.counts == COUNTS).all()


def test_the_example_black_box_runs_and_is_saved(tmp_path):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "own_parts.py"))
    example["learner"].save(tmp_path / "state")
    with pytest.raises(mc.InputError, match="pass base_learner="):
        mc.load(tmp_path / "state")
    assert mc.load(tmp_path / "state", base_learner=example["Softened"]).episode == 30
