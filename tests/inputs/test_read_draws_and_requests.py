"""Hot water draws and request counts."""

import gzip

import numpy as np
import pandas as pd
import pytest

from metacurl.errors import InputError


def at_minutes(minutes, **columns):
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(list(minutes), "min")
    return pd.DataFrame({"time": times, **columns})


def test_events_keep_zeros_and_lose_bad_rows(read):
    events = at_minutes([9, 0, 5, 5, 7], device=[*"baaaa"], volume=[1, 0, 2, 2, -1])
    draws = read.draws(events, unit="gal")
    assert draws["device"].tolist() == ["a", "a", "b"]
    assert draws["litres"].tolist() == pytest.approx([0, 7.570823568, 3.785411784])
    assert read.listed == {"the volume is negative": (6,), "repeats another row exactly": (5,)}


def test_each_file_is_a_home_if_there_is_no_device_column(read, tmp_path):
    content = at_minutes([0], volume=[0.25]).to_csv(index=False).encode()
    (tmp_path / "flat 1.csv").write_bytes(content)
    (tmp_path / "flat 2.csv.gz").write_bytes(gzip.compress(content))
    draws = read.draws(tmp_path / "flat*", unit="m³")
    assert draws[["device", "litres"]].to_numpy().tolist() == [["flat 1", 250], ["flat 2", 250]]


def test_a_flow_lasts_one_row_and_not_until_the_next_draw(read):
    flows = at_minutes([0, 2, 4, 300, 900, 902], volume=5)
    assert read.draws(flows, unit="L/min")["litres"].tolist() == [10] * 6


def test_flows_follow_a_change_of_resolution(read):
    flows = at_minutes([*range(30), *range(30, 130, 5)], volume=1)
    assert read.draws(flows, unit="L/min")["litres"].sum() == 130


def test_a_counter_with_a_dip_a_reset_and_a_new_meter(read):
    readings = [500, 502, 0, 0, 505, 506, 1, 4, 6, 9000, 9001, 9003]
    homes = pd.concat([at_minutes(range(12), device=name, volume=readings) for name in "ab"])
    draws = read.draws(homes, cumulative=True)
    assert draws["litres"].tolist() == [2, 0, 0, 3, 1, 0, 3, 2, 0, 1, 2, 0] * 2
    assert list(read.listed.values()) == [(4, 5, 16, 17), (8, 20), (11, 23)]


def test_a_counter_runs_on_through_the_repeated_hour(read):
    clock = pd.date_range("2024-10-27", periods=40, freq="7min", tz=read.zone).tz_localize(None)
    homes = [pd.DataFrame({"device": name, "time": clock, "volume": range(40)}) for name in "ab"]
    draws = read.draws(pd.concat(homes).sort_index(kind="stable"), cumulative=True)
    assert draws["litres"].tolist() == ([1] * 39 + [0]) * 2


def test_volumes_are_not_taken_for_a_counter(read):
    with pytest.raises(InputError, match="remove cumulative"):
        read.draws(at_minutes(range(40), volume=[0, 3, 0, 20] * 10), cumulative=True)


def test_the_real_counter_agrees_with_its_flows(read, data):
    keys = {"time": "unix_ts", "timezone": "America/Vancouver"}
    path = data / "water/ampds2/Water_WHW-2.csv.gz"  # the meter changes in this part
    counted = read.draws(path, volume="counter", cumulative=True, **keys)
    flowed = read.draws(path, volume="avg_rate", unit="L/min", **keys)
    assert len(counted) == len(pd.read_csv(path))
    assert counted["litres"].sum() == pytest.approx(flowed["litres"].sum(), rel=1e-3)


def test_requests_are_shared_between_steps(read):
    requests = read.requests(at_minutes(range(-5, 35, 10), requests=[10, 20, 30, 40]), "15min")
    assert requests.tolist() == [5 + 20, 30 + 20]
    assert requests.index[0] == pd.Timestamp("2024-01-01 00:00+01:00")


def test_a_gap_is_filled_from_earlier_rows_only(read):
    counts = at_minutes(range(0, 240, 15), requests=[1, 1, 1, 1, 2, 4, 6, 8, *[1000.0] * 8])
    counts.loc[8, "requests"] = np.nan
    assert read.requests(counts.drop([9, 10]), "15min").tolist()[7:12] == [8, 5, 5, 5, 1000]
    assert [(entry.action, entry.lines) for entry in read.log.entries] == [
        ("repaired", (10,)),
        ("repaired", (11,)),
    ]


def test_jitter_is_not_a_gap(read):
    minutes = np.arange(0, 130, 5) + np.resize([0, 3, -2, 1], 26) / 60
    assert read.requests(at_minutes(minutes, requests=10)).tolist() == pytest.approx([120, 120])
    assert [entry.action for entry in read.log.entries] == ["dropped"]


def test_a_mark_in_a_count_is_for_thousands(read):
    assert read.requests(at_minutes([0, 60], requests=["980", "1,204"])).tolist() == [980, 1204]


def test_requests_that_are_mostly_gap_are_refused(read):
    with pytest.raises(InputError, match="most of the time"):
        read.requests(at_minutes([0, 5, 10, 15, 100_000], requests=1))


@pytest.mark.parametrize(
    ("name", "gaps"), [("elb_request_count_8c0756.csv", 8), ("Twitter_volume_AMZN.csv", 0)]
)
def test_real_requests(read, data, name, gaps):
    path = data / "requests" / name
    requests = read.requests(path, time="timestamp", requests="value", timezone="UTC")
    assert requests.mean() / 12 == pytest.approx(pd.read_csv(path)["value"].mean(), rel=0.01)
    assert sum(entry.count for entry in read.log.entries if entry.action == "repaired") == gaps
