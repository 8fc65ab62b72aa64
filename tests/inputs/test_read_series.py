"""Prices, carbon and power: resolutions, gaps, repeats, clock changes and units."""

import numpy as np
import pandas as pd
import pytest

from metacurl.errors import InputError
from metacurl.fleet.inputs import CarbonSource, PowerSource, PriceSource


def rows(start, count, spacing="1h", zone=None):
    """A table whose values count the rows, on the clock of `zone` if one is given."""
    times = pd.date_range(start, periods=count, freq=spacing, tz=zone).tz_localize(None)
    return pd.DataFrame({"time": times, "value": np.arange(count, dtype=float)})


def test_finer_rows_are_averaged_and_coarser_ones_repeated(read):
    assert read.series(rows("2024-01-01", 8, "15min")).tolist() == [1.5, 5.5]
    halves = read.series(rows("2024-01-01", 2), "30min")
    assert halves.tolist() == [0, 0, 1, 1]
    assert halves.index.equals(pd.date_range("2023-12-31 23:00Z", periods=4, freq="30min"))
    assert halves.index.dtype == "datetime64[ns, UTC]"


def test_a_long_series_keeps_every_step_exactly(read):
    prices = read.series(rows("2020-01-01", 40_000), timezone="UTC")
    assert np.array_equal(prices, np.arange(40_000))


def test_resolution_changes_midway(read):
    parts = [rows("2024-01-01 00:00", 3), rows("2024-01-01 03:00", 8, "15min")]
    parts += [rows("2024-01-01 05:00", 4)]
    assert read.series(pd.concat(parts)).tolist() == [0, 1, 2, 1.5, 5.5, 0, 1, 2, 3]
    energy = read.series(pd.concat(parts), model=PowerSource, unit="kWh")
    assert energy.tolist() == [0, 1, 2, 6, 22, 0, 1, 2, 3]


def test_daily_rows_stretch_over_a_clock_change(read):
    prices = read.series(rows("2024-03-29", 5, "D"))
    assert prices.value_counts(sort=False).tolist() == [24, 24, 23, 24, 24]


@pytest.mark.parametrize(
    ("missing", "time"),
    [
        ([5], "01:15"),
        ([1], "00:15"),
        ([22], "05:30"),
        ([5, 6, 7], "01:15"),
        ([5, 7, 9, 11], "01:15"),
    ],
)
def test_missing_quarter_hours_are_a_gap(read, missing, time):
    with pytest.raises(InputError, match=f"no row for 2024-01-01 {time} Europe/Berlin"):
        read.series(rows("2024-01-01", 24, "15min").drop(missing))


def test_steps_follow_the_local_clock_in_a_half_hour_zone(read):
    read.zone = "Asia/Kolkata"
    prices = read.series(rows("2024-01-01", 3), timezone="UTC")
    assert prices.tolist() == [0.5, 1.5]
    assert prices.index[0] == pd.Timestamp("2024-01-01 06:00+05:30")
    assert list(read.listed.values()) == [(2, 4)]


ORDERS = {
    "oldest first": lambda table: table,
    "newest first": lambda table: table[::-1],
    "sorted by the clock": lambda table: table.sort_values("time", kind="stable"),
    "each row twice": lambda table: table.loc[table.index.repeat(2)],
    "the file twice": lambda table: pd.concat([table, table]),
    "newest day first": lambda table: pd.concat(
        [day for _, day in table.groupby(table["time"].dt.date)][::-1]
    ),
}


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("spacing", ["1h", "15min"])
@pytest.mark.parametrize(
    ("zone", "start"), [("Europe/Berlin", "2024-10-26 18:00"), ("US/Central", "2024-11-02 18:00")]
)
def test_the_repeated_hour_is_told_apart_by_order(read, zone, start, spacing, order):
    read.zone = zone
    table = rows(start, 60, spacing, zone)
    assert read.series(ORDERS[order](table), spacing).tolist() == list(range(60))
    assert set(read.listed) <= {"repeats the time and value of another row"}


def test_the_repeated_hour_may_have_one_price_but_not_one_row(read):
    table = rows("2024-10-27", 6, zone=read.zone).assign(value=5)
    assert read.series(table).tolist() == [5] * 6
    with pytest.raises(InputError, match=r"02:00 Europe/Berlin \(2024-10-27 01:00 UTC\)"):
        read.series(table.drop(3))


def test_the_repeated_hour_in_a_shuffled_file_is_listed(read):
    read.series(rows("2024-10-26", 60, zone=read.zone).sample(frac=1, random_state=0))
    assert [(entry.action, entry.count) for entry in read.log.entries] == [("repaired", 2)]


def test_a_value_for_a_skipped_hour_points_at_the_zone(read):
    with pytest.raises(InputError, match=r'does not exist in Europe/Berlin.*timezone = "UTC"'):
        read.series(rows("2024-03-31", 6))


def test_unpublished_rows_are_dropped_and_listed(read):
    table = rows("2024-01-01", 8).assign(value=["1", "2", *["-"] * 6])
    assert read.series(table).tolist() == [1, 2]
    assert read.listed == {"no value yet, after the last row that has one": (4, 5, 6, 7, 8, 9)}


def test_a_column_without_numbers_is_refused(read):
    with pytest.raises(InputError, match='no row has a number in column "value"'):
        read.series(rows("2024-01-01", 4).assign(value="-"))
    with pytest.raises(InputError, match="3 of the file's 4 rows cannot be used"):
        read.series(rows("2024-01-01", 4).assign(value=["1", "DK2", "DK2", "DK2"]))


def test_times_that_mark_the_end_of_their_interval(read):
    content = "time,value\n" + "".join(f"2024-01-01 {h + 1:02}:00,{h}\n" for h in range(24))
    with pytest.raises(InputError, match='time_marks = "end"'):
        read.series(content)
    prices = read.series(content, time_marks="end")
    assert prices.tolist() == prices.index.tz_convert(read.zone).hour.tolist()


def test_where_chooses_one_series(read):
    table = pd.concat([rows("2024-01-01", 2).assign(zone=n, value=n) for n in (1, 2)])
    assert read.series(table, where={"Zone": "2"}).tolist() == [2, 2]
    with pytest.raises(InputError, match=r"two different values.*where ="):
        read.series(table)
    with pytest.raises(InputError, match='Set where to one of "1", "2"'):
        read.series(table, where={"zone": 3})


@pytest.mark.parametrize(
    ("model", "unit", "expected"),
    [
        (PriceSource, "EUR/MWh", 0.05),
        (PriceSource, "øre / kWh", 0.5),
        (CarbonSource, "gCO₂eq/kWh", 0.05),
        (CarbonSource, "kg/MWh", 0.05),
        (CarbonSource, "kg/kWh", 50),
        (PowerSource, "MW", 50_000),
        (PowerSource, "w", 0.05),
        (PowerSource, "kWh", 100),
    ],
)
def test_units(read, model, unit, expected):
    table = rows("2024-01-01", 2, "30min").assign(value=50)
    assert read.series(table, "15min", model, unit).tolist() == [expected] * 4


def test_scale(read):
    power = read.series(rows("2024-01-01", 3), model=PowerSource, unit="MW", scale=1e-4)
    assert power.tolist() == pytest.approx([0, 0.1, 0.2])


def test_real_prices_read_alike_on_both_clocks(read, data):
    path = data / "grid/Elspotprices_DK1_DK2_2021_2024.csv"
    keys = {"value": "SpotPriceEUR", "unit": "EUR/MWh", "where": {"PriceArea": "DK1"}}
    prices = read.series(path, time="HourUTC", timezone="UTC", **keys)
    raw = pd.read_csv(path, sep=";", decimal=",").query("PriceArea == 'DK1'")
    assert prices.to_numpy() == pytest.approx(raw["SpotPriceEUR"].to_numpy()[::-1] / 1000)
    assert prices.equals(read.series(path, time="HourDK", **keys))
    assert read.log.entries == []


def test_real_load_keeps_its_energy(read, data):
    (path,) = data.glob("grid/Realisierter_Stromverbrauch*")
    column = "Netzlast [MWh] Originalauflösungen"
    load = read.series(path, model=PowerSource, time="Datum von", value=column, unit="MWh")
    raw = pd.read_csv(path, sep=";", decimal=",", thousands=".")
    assert len(load) == 366 * 24
    assert load.sum() == pytest.approx(raw[column].sum() * 1000)
