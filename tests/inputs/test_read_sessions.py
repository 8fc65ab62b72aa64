"""Charging sessions: bad rows, clock changes, optional columns and the real year."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from metacurl.errors import InputError

HEADER = "device,plug_in,plug_out,energy"
STAY = "2024-01-15 18:00,2024-01-16 07:00"


def table(*rows, header=HEADER):
    return "\n".join([header, *rows])


def test_bad_rows_are_dropped_and_listed_by_reason(read):
    bad = {
        "no plug-out": "a,2024-01-15 18:00,NA,5",
        "the plug-out is not a date": "a,2024-01-15 18:00,still there,5",
        "no plug-in": "a,,2024-01-15 18:00,5",
        "the plug-out is not after the plug-in": "a,2024-01-15 18:00,2024-01-15 18:00,5",
        "no device id": f" ,{STAY},5",
        "no energy": f"a,{STAY},-",
        "the energy is not a number": f"a,{STAY},about 5",
        "the energy is negative": f"a,{STAY},-5",
    }
    good = [f"b,{STAY},{energy}" for energy in range(0, 900, 100)]
    sessions = read.sessions(table(*bad.values(), *good))
    assert sessions["energy_kwh"].tolist() == list(range(0, 900, 100))
    assert sessions["device"].cat.categories.tolist() == ["b"]
    assert read.listed == {reason: (line,) for line, reason in enumerate(bad, 2)}
    assert read.log.to_frame().iloc[0].tolist() == [str(read.path), 4, "dropped", "no plug-in"]


def test_a_file_of_mostly_bad_rows_is_refused(read):
    content = table(f"a,{STAY},5", f"b,{STAY},6")
    with pytest.raises(InputError, match=r"line 2.*not after the plug-in.*2 of the file's 2 rows"):
        read.sessions(content, plug_in="plug_out", plug_out="plug_in")


def test_only_a_whole_row_is_a_repeat(read):
    rows = [f"a,{STAY},5,first", f"a,{STAY},5,second", f"a,{STAY},5,first"]
    assert sorted(read.sessions(table(*rows, header=HEADER + ",socket"))["line"]) == [2, 3]
    assert read.listed == {"repeats another row exactly": (4,)}


def test_a_repeated_time_is_the_first_and_a_skipped_one_moves_forward(read):
    sessions = read.sessions(table("a,2024-03-31 02:20,2024-10-27 02:30,5"))
    assert sessions["plug_in"][0] == pd.Timestamp("2024-03-31 03:20+02:00")
    assert sessions["plug_out"][0] == pd.Timestamp("2024-10-27 02:30+02:00")
    assert [entry.action for entry in read.log.entries] == ["repaired"] * 2


@pytest.mark.parametrize("unit", ["h", "ms"])
def test_order_does_not_depend_on_the_file(read, unit):
    rng = np.random.default_rng(0)
    plug_in = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 9, 300), unit)
    frame = pd.DataFrame({"device": rng.integers(0, 12, 300), "plug_in": plug_in})
    frame = frame.assign(plug_out=pd.Timestamp("2024-01-02"), energy=rng.random(300))
    sessions, shuffled = (read.sessions(rows).drop(columns="line") for rows in (frame, frame[::-1]))
    assert_frame_equal(sessions, shuffled)
    order = ["plug_in", "device", "energy_kwh"]
    assert_frame_equal(sessions, sessions.sort_values(order))


def test_power_and_stated_departure(read):
    content = table(
        f"a,{STAY},5,11,2024-01-16 08:00",
        f"b,{STAY},5,,",
        f"c,{STAY},5,0,2024-01-15 17:00",
        "d,2024-01-15 18:00,,5,11,2024-01-16 08:00",
        header=HEADER + ",power,Leaves",
    )
    sessions = read.sessions(content, departure="leaves")
    assert sessions["power_kw"].fillna(-1).tolist() == [11, -1, -1]
    assert sessions["departure"].dt.hour.tolist() == [7, 6, 6]
    assert read.log.to_frame()[["line", "action"]].to_numpy().tolist() == [
        [5, "dropped"],
        [4, "repaired"],
        [4, "repaired"],
    ]
    assert read.sessions(content, power="")["power_kw"].isna().all()
    with pytest.raises(InputError, match='no column "max_kw"'):
        read.sessions(content, power="max_kw")


def test_watts_are_not_taken_for_kilowatts(read):
    content = table(f"a,{STAY},5000", header=HEADER + " (Wh)")
    with pytest.raises(InputError, match='Set unit = "Wh"'):
        read.sessions(content, energy="energy (Wh)")
    assert read.sessions(content, energy="energy (Wh)", unit="Wh")["energy_kwh"][0] == 5
    with pytest.raises(InputError, match='Set unit = "Wh"'):
        read.sessions(table(",,,[Wh]", f"a,{STAY},5000"))
    with pytest.raises(InputError, match="too much for a car in kW"):
        read.sessions(table(f"a,{STAY},5,7200", header=HEADER + ",power"))


def test_the_real_year_has_the_known_totals(read, data):
    read.zone = "Europe/Oslo"
    sessions = read.sessions(
        data / "ev/Dataset1_charging_reports.csv",
        device="user_id",
        plug_in="plugin_time",
        plug_out="plugout_time",
        energy="energy_session",
    )
    start, end = pd.to_datetime(["2019-01-01 14:00", "2019-12-31 14:00"]).tz_localize(read.zone)
    year = sessions[(sessions["plug_out"] > start) & (sessions["plug_in"] < end)]
    inside = year["plug_out"].clip(upper=end) - year["plug_in"].clip(lower=start)
    need = year["energy_kwh"] * (inside / (year["plug_out"] - year["plug_in"]))
    delivered = np.minimum(need, 7.2 * inside.dt.total_seconds() / 3600)
    # From a separate implementation.
    assert len(year) == 20_626
    assert delivered.sum() == pytest.approx(256_484, abs=0.5)
    assert (need - delivered).sum() == pytest.approx(1_352.5, abs=0.05)
    assert len(read.listed["no plug-out"]) == 38
