import numpy as np
import pytest
from fleets import DRAWS, REQUESTS, cars, fleet, heaters, servers
from numpy.testing import assert_allclose

from metacurl.fleet import Fleet, backtest
from metacurl.fleet.devices.cluster import Cluster
from metacurl.fleet.devices.grid import Grid
from metacurl.fleet.devices.tank import Tank


def group(settings):
    return Fleet(fleet(settings)).groups[0]


def test_a_grid_keeps_mass_and_means_and_interpolates_products():
    grid, rng = Grid(a=[0, 1, 4], b=[2], c=[-1, 0, 0.5, 3]), np.random.default_rng(0)
    a, c = rng.uniform(0, 4, 50), rng.uniform(-1, 3, 50)
    counts = grid.count(1, 0, a, 2, c)[0]
    assert_allclose(
        [counts.sum(), counts @ grid.points[0], counts @ grid.points[2]], [50, a.sum(), c.sum()]
    )
    assert_allclose(grid.look_up(grid.points[0] * grid.points[2], a, 2, c), a * c)


def test_the_charger_model_delivers_each_need_under_any_policy():
    chargers = group(cars())
    mdp, power = chargers.dynamics.with_noise(chargers.usual_noise), chargers.effects(None).power
    rng = np.random.default_rng(0)
    for state in rng.integers(mdp.states, size=10):
        flow = mdp.starting_from(state).occupancy(mdp.policy_of(rng.random(mdp.shape) ** 8))
        assert (flow * power).sum() == pytest.approx(chargers.owed_kwh[state], abs=1e-8)


def test_an_idle_tank_cools_as_the_closed_form_says():
    tank = Tank(group(heaters()).options, 200)
    expected = 20 + 45 * np.exp(-2.0 * 24 * 3600 / (200 * 4186))
    assert tank.step(65, 0, np.zeros((1, 288)), 0, 0).temperature == pytest.approx(
        expected, abs=0.005
    )


def test_tanks_balance_energy_in_the_replay_and_in_the_model():
    tanks, rng = group(heaters(loss_w_per_k=0)), np.random.default_rng(0)
    tank, start = Tank(tanks.options, 200), rng.uniform(15, 65, 200)
    litres = rng.exponential(60, (200, 12)) * (rng.random((200, 12)) < 0.2)
    result = tank.step(start, 0, litres, *tank.thresholds(rng.random(200) < 0.5))
    served = 4.186 / 3600 * (50 - 12) * litres.sum(axis=1) - result.unmet
    assert result.unmet.sum() > 0 and result.temperature.max() <= 65 + 1e-9
    assert_allclose(
        result.heat - served, 4.186 / 3600 * 200 * (result.temperature - start), atol=1e-9
    )

    law = np.eye(len(tanks.usual_noise))[[1]]  # 2 litres in each step
    mdp = tanks.dynamics.with_noise(law[0]).starting_from(30)
    flow = mdp.occupancy(mdp.uniform_policy())
    heat, owed = (flow[:-1] * tanks.effects(law).power).sum(), flow.sum(axis=2) @ tanks.owed_kwh
    assert heat - 36 * tank.demand(2) == pytest.approx(owed[0] - owed[-1])


def test_a_tank_that_starts_cold_heats_whatever_the_plan():
    result = backtest(fleet(heaters(initial_c=12), period=("2025-03-10", "2025-03-10")))
    assert_allclose(result.load[list(result.controllers)][:3], 15 * 2.2)
    figures = result.controllers["metacurl"]
    assert figures["storage_cost"] < 0 < figures["unmet_kwh"]
    assert figures["total"] == pytest.approx(
        sum(v for k, v in figures.items() if k.endswith("_cost"))
    )


def test_comfort_figures_follow_from_the_table_of_homes():
    result = backtest(fleet(heaters(DRAWS, volume_l=80)), controllers=["thermostat"])
    homes, figures = (
        result.details["per-home"],
        result.controllers["thermostat"]["groups"]["water-heater"],
    )
    assert figures["unmet_kwh_per_day_mean_home"] == pytest.approx(
        homes["thermostat_unmet_kwh"].mean() / 5
    )
    assert figures["unmet_kwh_per_day_worst_5_percent"] == pytest.approx(
        homes["thermostat_unmet_kwh"].max() / 5
    )
    assert figures["switches_per_day"] == pytest.approx(homes["thermostat_switches"].mean() / 5)


def test_a_cluster_step_worked_by_hand():
    options = group(
        servers(machines=4, requests_per_second=1, wake_minutes=30, watts=[100, 200])
    ).options
    # One machine of three spends half the hour waking, so 9,000 are served; the queue holds 1,200.
    service = Cluster(options, 1.0).step(awake=2, queue=500, wanted=3, requests=10_000)
    assert service == pytest.approx((1200, (3 * 200 + 5) / 1000, 1200, 300))


def test_always_on_draws_what_the_power_curve_says():
    result = backtest(
        fleet(servers(machines=20, watts=[100, 200]), step="15min"), controllers=["always_on"]
    )
    requests = REQUESTS.set_index("time")["requests"][result.load["time"]].to_numpy()
    assert_allclose(result.load["always_on"], 2 + 0.1 * requests / (110 * 900))
