import datetime as dt
import lzma
import os
import runpy
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fleets import DRAWS, PRICES, REQUESTS, SESSIONS, at, cars, fleet, heaters, servers, sessions
from numpy.testing import assert_allclose, assert_array_equal

import metacurl as mc
from metacurl.fleet import Fleet, backtest, memory, observe, plan
from metacurl.fleet.loop import DailyLoop
from metacurl.online import store

forks = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")


def stored(path):
    return {
        name: array.tobytes() for name, array in store.read_arrays(path, kind="fleet state").items()
    }


@pytest.mark.parametrize(
    "groups, step, last",
    [
        ([cars(min_current_a=6), heaters()], "15min", "2025-04-08"),
        ([servers()], "1h", "2025-03-13"),
    ],
    ids=["thirty days across a clock change", "servers"],
)
def test_the_daily_commands_give_the_policies_of_the_backtest(groups, step, last, tmp_path):
    settings = fleet(*groups, step=step, period=("2025-03-10", last), state_file=tmp_path / "s")
    loaded = Fleet(settings)
    for replayed in backtest(loaded, controllers=["metacurl"], keep_plans=True).plans:
        live = plan(loaded, replayed.day.date)
        for one, other in zip(live.tables, replayed.tables, strict=True):
            assert_array_equal(one, other)
        assert live.to_frame().equals(replayed.to_frame())
        assert observe(loaded, replayed.day.date).days == (replayed.day.date,)


@pytest.fixture
def running(tmp_path):
    """A fleet that has observed 10 March."""
    loaded = Fleet(fleet(cars(), heaters(), state_file=tmp_path / "state.npz"))
    observe(loaded, "2025-03-10")
    return loaded


def test_observing_twice_changes_nothing_and_skipped_days_are_caught_up(running):
    path, begun = running.state_file, running.state_file.read_bytes()
    assert observe(running, "2025-03-10").days == observe(running, "2025-03-02").days == ()
    skipping = plan(running, "2025-03-14")
    assert path.read_bytes() == begun
    assert len(observe(running, "2025-03-13").days) == 3
    at_once = stored(path)
    path.write_bytes(begun)
    for day in 11, 12, 13:
        observe(running, dt.date(2025, 3, day))
    assert stored(path) == at_once
    assert_array_equal(plan(running, "2025-03-14").expected, skipping.expected)


def test_a_day_already_observed_is_planned_without_what_came_later(running):
    fresh = plan(running, "2025-03-11")
    observe(running, "2025-03-13")
    assert_array_equal(plan(running, "2025-03-11").tables[0], fresh.tables[0])


def test_files_that_grow_and_are_trimmed_each_day_give_the_same_plans(tmp_path):
    whole = backtest(fleet(), controllers=["metacurl"], keep_plans=True).plans
    for replayed in whole:
        begins = at(f"{replayed.day.date} 14:00")

        def files(until, begins=begins):
            prices = PRICES[
                PRICES["time"].between(begins - pd.Timedelta("8D"), until + pd.Timedelta("33h"))
            ]
            history = SESSIONS[SESSIONS["plug_in"] < until].sample(frac=1, random_state=0)
            return fleet(cars(history), prices=prices, state_file=tmp_path / "s")

        assert_array_equal(plan(files(begins), replayed.day.date).tables[0], replayed.tables[0])
        observe(files(begins + pd.Timedelta("1D")), replayed.day.date)


def test_a_day_that_the_history_does_not_reach_is_not_learnt(tmp_path):
    settings = fleet(
        cars(SESSIONS[SESSIONS["plug_out"] < at("2025-03-12 12:00")]), state_file=tmp_path / "s"
    )
    with pytest.raises(mc.InputError, match="too early to learn from 2025-03-12"):
        observe(settings, "2025-03-12")
    assert not (tmp_path / "s").exists()
    late = plan(settings, "2025-03-15")
    assert "the history of ev ends at 2025-03-12" in late.notes[0]
    assert late.energy_kwh > 100


def in_child(action):
    if (child := os.fork()) == 0:
        try:
            action()
            os._exit(0)
        except mc.InputError:
            os._exit(2)
        finally:
            os._exit(1)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


@forks
def test_killing_observe_at_100_moments_never_corrupts_the_state(running):
    path, begun, old = (
        running.state_file,
        running.state_file.read_bytes(),
        stored(running.state_file),
    )
    calls = []

    def observe_until(function, moment):
        """Die at the given call or return, counted from the start of a function."""

        def count(frame, event, argument):
            if calls or frame.f_code.co_name == function:
                calls.append(frame.f_code.co_name)
            if len(calls) == moment:
                os.kill(os.getpid(), signal.SIGKILL)

        calls.clear()
        sys.setprofile(count)
        observe(running, "2025-03-11")
        sys.setprofile(None)

    rng, moments, outcomes = np.random.default_rng(0), [], []
    for function, kills in ("observe", 45), ("write_arrays", 45), ("_sync_folder", 10):
        path.write_bytes(begun)
        observe_until(function, -1)
        moments += [(function, moment) for moment in rng.integers(1, len(calls), kills)]
    new = stored(path)
    for moment in moments:
        path.write_bytes(begun)
        status = in_child(lambda moment=moment: observe_until(*moment))
        assert stored(path) in (old, new)
        outcomes.append((status, stored(path) == new))
    assert {(-signal.SIGKILL, False), (-signal.SIGKILL, True)} <= set(outcomes)
    path.write_bytes(begun)
    observe(running, "2025-03-11")
    assert stored(path) == new


@forks
def test_a_full_disk_leaves_the_state_as_it_was(running):
    def with_little_room():
        import resource

        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
        observe(running, "2025-03-11")

    begun = running.state_file.read_bytes()
    assert in_child(with_little_room) == 2
    assert running.state_file.read_bytes() == begun


def test_two_runs_at_once_learn_each_day_once(running):
    with ThreadPoolExecutor(2) as pool:
        runs = list(pool.map(lambda _: observe(running, "2025-03-13").days, range(2)))
    assert sorted(map(len, runs)) == [0, 3]


@pytest.mark.parametrize("fault, message", [("cut", "cut short"), ("newer", "newer metacurl")])
def test_a_truncated_or_newer_state_is_refused_and_left_alone(running, fault, message):
    path = running.state_file
    if fault == "cut":
        path.write_bytes(path.read_bytes()[:5000])
    else:
        np.savez(path, format=store.FORMAT + 1)
    content = path.read_bytes()
    for command in plan, observe:
        with pytest.raises(mc.InputError, match=message):
            command(running, "2025-03-11")
    assert path.read_bytes() == content


def test_a_fleet_that_no_longer_fits_its_state_is_told_what_changed(running):
    changed = fleet(cars(power_kw=11), heaters(), state_file=running.state_file)
    with pytest.raises(mc.InputError, match=r"power_kw of ev was 7\.2 and is now 11"):
        observe(changed, "2025-03-11")
    retuned = fleet(cars(), heaters(band_c=[52, 70]), objective={}, state_file=running.state_file)
    assert len(observe(retuned, "2025-03-11").days) == 1


def test_a_state_file_of_format_1_opens_whole(tmp_path):
    """It was written after 1 March, whose habits only it can supply."""
    path = tmp_path / "state.npz"
    path.write_bytes(lzma.decompress((Path(__file__).parent / "format-1.state.xz").read_bytes()))
    settings = {"day_start": "00:00", "period": ("2025-03-01", "2025-03-02"), "state_file": path}
    cut = at("2025-03-02")
    later = SESSIONS[SESSIONS["plug_in"] > cut], DRAWS[DRAWS["time"] > cut], REQUESTS[96:]
    groups = (group(rows) for group, rows in zip((cars, heaters, servers), later, strict=True))
    trimmed = Fleet(fleet(*groups, **settings))
    resumed, stored = plan(trimmed, "2025-03-02"), memory.load(trimmed)
    loaded = DailyLoop.restored(trimmed, resumed.day.steps, stored.arrays).export()
    for name in (name for name in stored.arrays if name.startswith(("learner/", "spread/"))):
        np.testing.assert_array_equal(loaded[name], stored.arrays[name], name)
    path.unlink()
    fresh = plan(fleet(cars(), heaters(), servers(), **settings), "2025-03-02")
    # The file's tracker weighed its evidence a little differently.
    for stored_belief, belief in zip(resumed.beliefs, fresh.beliefs, strict=True):
        assert_allclose(stored_belief, belief, rtol=0.05, atol=0.02 * belief.max())


def test_a_given_state_replaces_the_replayed_one(tmp_path):
    busy = pd.DataFrame({"departure": ["2025-03-12 16:00"] * 10, "energy": 14.4})
    (tmp_path / "none.csv").write_text("device,departure,energy\n")
    given, empty, replayed = (
        plan(fleet(), "2025-03-12", state=s) for s in (busy, tmp_path / "none.csv", None)
    )
    assert given.expected[:2].min() > 71.9 > 3 * empty.expected[:2].max()
    assert not given.notes and "replayed from the history" in replayed.notes[0]
    states = [
        pd.DataFrame({"temperature": [20.0] * 4}),
        pd.DataFrame({"machines": [2], "queue": 0, "requests": 1e6}),
    ]
    assert plan(fleet(heaters(), servers()), "2025-03-12", state=states).expected[0] > 4 * 2.2
    with pytest.raises(mc.InputError, match=r"iloc\[3\], column .energy"):
        plan(fleet(), "2025-03-12", state=busy.assign(energy=[1, 1, 1, -1, *[1] * 6]))


def test_a_limit_that_cannot_be_met_gives_the_plan_that_exceeds_it_least():
    # Ten cars need 360 kWh in ten hours, so the least peak is 36 kW.
    state = pd.DataFrame({"departure": ["2025-03-13 00:00"] * 10, "energy": 36.0})
    quiet = cars(sessions(("01 10:00", "01 10:01", 0.0), ("20 10:00", "20 10:01", 0.0)))
    result = plan(fleet(quiet, objective={"capacity_kw": 20}), "2025-03-12", state=state)
    assert_allclose(result.expected[:10], 36, rtol=0.1)
    assert result.expected.max() < 36 * 1.03
    assert "capacity_kw cannot be met" in result.notes[-1]


def test_a_device_without_this_library_draws_what_the_backtest_does(tmp_path):
    device = runpy.run_path(str(Path(__file__).parents[2] / "examples/follow_table.py"))
    result = backtest(fleet(), controllers=["metacurl"], keep_plans=True)
    table, step = {}, dt.timedelta(hours=1)
    for each in result.plans:
        each.write(tmp_path)
        table |= device["read_table"](tmp_path / "policy.csv")
    prices, rows = result.load.set_index("time")["price"], result.details["per-session"]
    for row in rows[rows["plug_in"].between(at("2025-03-11"), at("2025-03-13"))].itertuples():
        now, need, paid = row.plug_in, row.need_kwh, 0.0
        while now < row.plug_out:
            start = now.floor("h")
            power = device["charge"](table, start, step, now, row.plug_out, need, 7.2)
            energy = power * ((min(start + step, row.plug_out) - now) / step)
            now, need, paid = start + step, need - energy, paid + prices[start] * energy
        assert (need, paid) == pytest.approx((0, row.metacurl_energy_cost), abs=1e-6)
