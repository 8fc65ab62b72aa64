import json

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from fleets import DRAWS, PRICES, REQUESTS, SESSIONS, at, cars, fleet, heaters, servers, sessions
from numpy.testing import assert_allclose

import metacurl as mc
from metacurl.fleet import Fleet, backtest

RULES = ["on_arrival", "even_spread", "cheapest_hours"]
CAUSAL = [*RULES, "replan_28d", "metacurl"]


def test_the_real_year(data, tmp_path):
    """The known answers come from a separate implementation of the same rules."""
    backtest(data / "norway.toml").write(tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_text())
    load, figures = pd.read_csv(tmp_path / "load.csv"), summary["controllers"]
    total = {name: each["total"] for name, each in figures.items()}
    assert (len(load), summary["sessions"]) == (8736, 20626)
    assert list(load) == ["time", "devices", "price", *CAUSAL, "hindsight"]
    known = {"on_arrival": 16534.25, "even_spread": 14009.25, "hindsight": 13420.0}
    assert {name: total[name] for name in known} == pytest.approx(known, rel=1e-5)
    for name, each in figures.items():
        assert each["energy_kwh"] == pytest.approx(256_484, abs=1)
        assert each["unmet_kwh"] == pytest.approx(1352.5, abs=0.1)
        cost = load["price"] * load[name] + 0.05 * load[name] ** 2 / load["devices"]
        assert (each["total"], each["peak_kw"]) == pytest.approx((cost.sum(), load[name].max()))
    assert total["hindsight"] < total["metacurl"] < min(total[name] for name in CAUSAL[:-1])
    saved = total["on_arrival"] - total["metacurl"]
    assert saved >= 0.92 * (total["on_arrival"] - total["hindsight"])
    assert 0.85 <= summary["band_coverage"] <= 0.95


def before(result, moment):
    load = result.load.drop(columns=["hindsight", "price"], errors="ignore")
    return load[load["time"] < moment], load[load["time"] >= moment]


@pytest.mark.parametrize("kind", ["ev", "water-heater", "servers"])
@pytest.mark.parametrize("moment", [at("2025-03-12 19:00"), at("2025-03-13 14:00")])
def test_later_rows_do_not_change_earlier_load(kind, moment):
    group, rows, time, amount = {
        "ev": (lambda rows: cars(rows, min_current_a=6), SESSIONS, "plug_in", "energy"),
        "water-heater": (heaters, DRAWS, "time", "volume"),
        "servers": (servers, REQUESTS, "time", "requests"),
    }[kind]
    changed, later = rows.copy(), rows[time] >= moment
    changed.loc[later, amount] //= 2
    if "device" in rows:
        changed["device"] = (
            rows["device"].astype(str).where(~later, "a new " + rows["device"].astype(str))
        )
    limited = {"objective": {"congestion": 0.02, "capacity_kw": 35}}
    one, other = (before(backtest(fleet(group(r), **limited)), moment) for r in (rows, changed))
    pd.testing.assert_frame_equal(one[0], other[0], check_exact=True)
    assert not np.allclose(one[1]["metacurl"], other[1]["metacurl"])


@pytest.mark.parametrize("day_start", ["00:00", "12:00", "14:00"])
def test_prices_not_yet_published_do_not_change_the_load(day_start):
    changed = PRICES.assign(price=PRICES["price"].where(PRICES["time"] < at("2025-03-13"), -50))
    settings = {"day_start": day_start}
    results = [backtest(fleet(cars(), heaters(), prices=p, **settings)) for p in (PRICES, changed)]
    one, other = (before(result, at("2025-03-12 13:00")) for result in results)
    pd.testing.assert_frame_equal(one[0], other[0], check_exact=True)
    assert not np.allclose(one[1]["metacurl"], other[1]["metacurl"])


def test_a_measured_base_load_is_not_known_in_advance():
    base = PRICES.rename(columns={"price": "value"})
    changed = base.assign(value=base["value"].where(base["time"] < at("2025-03-12 20:00"), 0))
    results = [
        backtest(fleet(base_load={"file": b, "unit": "kW"}, objective={"flatten": 0.1}))
        for b in (base, changed)
    ]
    one, other = (before(result, at("2025-03-13 14:00"))[0]["metacurl"] for result in results)
    assert one.equals(other)


def test_rules_on_one_session_worked_by_hand():
    cheap = PRICES.assign(price=np.where(PRICES["time"] == at("2025-03-10 20:00"), 1, 50))
    cheap.loc[cheap["time"] == at("2025-03-10 22:00"), "price"] = 2
    history = sessions(("10 18:30", "10 22:15", 12.0))
    load = backtest(fleet(cars(history), prices=cheap)).load.set_index("time")
    load = load[at("2025-03-10 18:00") : at("2025-03-10 22:00")]
    assert_allclose(load["on_arrival"], [3.6, 7.2, 1.2, 0, 0], atol=1e-8)
    assert_allclose(load["even_spread"], [1.6, 3.2, 3.2, 3.2, 0.8], atol=1e-8)
    assert_allclose(load["cheapest_hours"], [3.0, 0, 7.2, 0, 1.8], atol=1e-8)


@pytest.mark.parametrize("step", ["15min", "30min", "1h"])
def test_every_controller_delivers_all_that_can_be_delivered(step):
    history = sessions(
        ("09 14:00", "11 14:00", 30.0),  # half of it lies before the period
        ("10 18:10", "10 18:20", 5.0),  # 1.2 kWh fit
        ("10 19:00", "10 23:00", 0.0),
        ("10 20:07", "20 20:07", 100.0),  # far beyond the look-ahead and the period
        ("11 06:00", "11 08:00", 20.0),  # its own power is 11 kW
        power=[np.nan] * 4 + [11],
    )
    result = backtest(fleet(cars(history), period=("2025-03-10", "2025-03-11"), step=step))
    share = (at("2025-03-12 14:00") - at("2025-03-10 20:07")) / pd.Timedelta(days=10)
    assert_allclose(result.to_frame()["energy_kwh"], 15 + 1.2 + 100 * share + 20, rtol=1e-6)
    assert_allclose(result.to_frame()["unmet_kwh"], 3.8, rtol=1e-6)
    assert_allclose(
        result.details["per-session"]["metacurl_kwh"], [15, 1.2, 0, 100 * share, 20], atol=1e-6
    )


def test_hindsight_matches_cvxpy_under_every_objective():
    series = PRICES.rename(columns={"price": "value"})
    weights = {"congestion": 0.02, "carbon_price": 0.1, "flatten": 0.01, "follow": 0.03}
    settings = fleet(
        period=("2025-03-10", "2025-03-11"),
        carbon={"file": series.assign(value=series["value"][::-1].to_numpy()), "unit": "g/kWh"},
        base_load={"file": series, "unit": "kW", "scale": 0.1},
        target={"file": series.assign(value=8), "unit": "kW"},
        objective=weights | {"capacity_kw": 19},
    )
    result = backtest(settings)
    load, first = result.load, at("2025-03-10 14:00")
    start, end = (
        ((SESSIONS[c] - first) / pd.Timedelta("1h")).to_numpy() for c in ("plug_in", "plug_out")
    )
    there = (
        np.minimum(end[:, None], np.arange(1, 49)) - np.maximum(start[:, None], np.arange(48))
    ).clip(0)
    inside = there.any(axis=1)
    need = (SESSIONS["energy"].to_numpy() * there.sum(axis=1) / (end - start))[inside]
    power = cp.Variable(there[inside].shape, nonneg=True)
    total, base = cp.sum(power, axis=0), load["base_load"].to_numpy()
    squares = 0.02 * total**2 + 0.01 * (total + base) ** 2 + 0.03 * (total - 8) ** 2
    cost = (load["price"] + 0.1 * load["carbon"]).to_numpy() @ total + squares @ (
        1 / load["devices"].to_numpy()
    )
    limits = [power <= 7.2 * there[inside], cp.sum(power, axis=1) == need, total + base <= 19]
    optimum = cp.Problem(cp.Minimize(cost), limits).solve(solver=cp.CLARABEL)
    assert limits[2].dual_value.max() > 1e-3
    assert result.controllers["hindsight"]["total"] == pytest.approx(optimum, rel=1e-6)
    assert result.controllers["hindsight"]["breaches"] == 0


def test_a_minimum_current_is_kept_and_draws_are_keyed_by_device():
    stays = [("10 18:00", "11 07:00", 6.0), ("12 18:00", "13 07:00", 6.0)]
    loads = [
        backtest(fleet(cars(history, min_current_a=6)), controllers=["even_spread"]).load[
            "even_spread"
        ]
        for history in (
            sessions(*stays),
            sessions(("10 15:00", "10 17:00", 1.0), *stays, device=["a", "car 0", "car 1"]),
        )
    ]
    assert sorted(loads[0][loads[0] > 1e-9].round(6)) == [0.48] * 2 + [1.38] * 8
    assert loads[0][4:].equals(loads[1][4:])


def test_a_reserve_protects_drivers_who_leave_early():
    history = SESSIONS.assign(departure=SESSIONS["plug_out"] + pd.Timedelta("2h"))
    bare, reserved = (backtest(fleet(cars(history, reserve_hours=h))).controllers for h in (0, 2))
    assert bare["on_arrival"]["unmet_kwh"] == pytest.approx(0, abs=1e-6)
    assert bare["even_spread"]["shortfall_cost"] == pytest.approx(bare["even_spread"]["unmet_kwh"])
    assert bare["even_spread"]["unmet_kwh"] > 50
    assert reserved["metacurl"]["unmet_kwh"] == pytest.approx(0, abs=1e-6)


def test_devices_that_ignore_the_plan_do_as_when_left_alone():
    load = backtest(fleet(cars(ignoring=1), heaters(ignoring=1))).load
    assert_allclose(load["metacurl"], load["on_arrival+thermostat"])


@pytest.mark.parametrize("group", [cars, heaters, servers])
def test_metacurl_beats_every_rule_on_simulated_fleets(group):
    result = backtest(fleet(group(), period=("2025-03-20", "2025-04-02"), step="30min"))
    assert len(result.load) == 14 * 48 - 2  # the clocks go forward
    assert result.saving("metacurl", result.best_rule) > 0
    unmet = result.to_frame()["unmet_kwh"]
    assert unmet["metacurl"] <= unmet.iloc[0] + 1e-6


def test_a_shared_limit_is_kept_and_breaches_are_listed():
    settings = fleet(
        cars(), heaters(), period=("2025-03-15", "2025-04-05"), objective={"capacity_kw": 45}
    )
    result = backtest(settings, controllers=["on_arrival+thermostat", "metacurl"])
    assert result.controllers["metacurl"]["breaches"] < 0.01 * len(result.load)
    breaches = result.details["breaches"].query("controller != 'metacurl'")
    over = result.load["on_arrival+thermostat"] - 45
    assert len(breaches) > 10
    assert_allclose(breaches["excess_kw"], over[over > 0])


def test_a_mixed_fleet_costs_the_sum_of_its_state_spaces():
    mixed = Fleet(fleet(cars(), cars(power_kw=3.6), heaters(), servers()))
    assert [group.name for group in mixed.groups] == ["ev", "ev-2", "water-heater", "servers"]
    assert mixed.dynamics.states == sum(group.dynamics.states for group in mixed.groups)


def test_without_a_period_all_whole_days_are_used_even_half_an_hour_off_utc():
    history = sessions(("10 03:00", "10 09:00", 5.0), ("14 01:00", "14 23:00", 5.0))
    result = backtest(fleet(cars(history), period=None, timezone="Asia/Kolkata"))
    assert result.summary()["period"] == ["2025-03-10", "2025-03-13"]
    assert result.load["time"][0] == pd.Timestamp("2025-03-10 08:30Z")


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"period": ["2025-03-10", "2026-03-10"]}, "covers 2025-03-01 00:00 .* Shorten period"),
        ({"period": ["2025-03-10", "2099-03-10"]}, "at most 3,660 days"),
        ({"period": ["2025-03-10", "2025-03-09"]}, "first day and then the last"),
        ({"step": "7min"}, '"15min", "30min" or "1h"'),
        ({"day_start": "14:30"}, "start of a step"),
        ({"devices": []}, r"no \[\[devices\]\]"),
        ({"devices": [cars()] * 33}, "32"),
        ({"devices": [cars(name="a"), heaters(name="A")]}, "rename one"),
        ({"devices": [cars(name="../x")]}, "file names"),
        ({"devices": [heaters(band_c=[120, 140])]}, "Celsius"),
        ({"devices": [cars(sessions(("01 03:00", "01 09:00", 5.0)))]}, "Change period"),
        ({"objective": {"follow": 1}}, r"needs a \[target\]"),
    ],
)
def test_bad_settings_say_what_to_change(changes, message):
    with pytest.raises(mc.InputError, match=message):
        backtest(fleet() | changes)
