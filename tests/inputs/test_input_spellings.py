"""The ways in which people and spreadsheets write times and numbers."""

import pandas as pd
import pytest

from metacurl.errors import InputError


def each(cells):
    return cells.strip().replace("\n", " | ").split(" | ")


def times(read, *cells, **keys):
    """The cells read as times, in their order, on the local clock."""
    rows = "".join(f"{number:03};{cell};1\n" for number, cell in enumerate(cells))
    found = read.draws("device;time;volume\n" + rows, **keys)["time"]
    return [f"{time:%Y-%m-%d %H:%M:%S}" for time in found.dt.tz_convert(read.zone)]


def numbers(read, *cells, **keys):
    hours = pd.date_range("2024-01-01", periods=len(cells), freq="h")
    rows = "".join(f"{hour};{cell}\n" for hour, cell in zip(hours, cells, strict=True))
    return read.series("time;value\n" + rows, **keys).tolist()


SPELLINGS = """
2024-03-15 13:30 | 2024-03-15T13:30:00.000 | 2024/3/15 13:30:00 | 2024.03.15 13:30
2024-03-15T12:30Z | 2024-03-15 12:30:00 UTC | 2024-03-15T13:30:00+01:00 | 2024-03-15 13:30 CET
2024-03-15 07:30:00-0500 | 2024-03-15 07:30-05:00 | 2024-03-15 18:00 +05:30 | 2024-03-15 13:30+01
2024-03-15 14:30 GMT+2 | 2024-03-15T13:30+01:00[Europe/Berlin] | 2024-03-15 13:30 (CET/CEST)
15.03.2024 13:30 | 15.3.24 13.30 | 15/03/2024 13:30 | 15-03-2024 13:30 | 15. 3. 2024, 13:30 Uhr
3/15/2024 1:30 PM | 3/15/24 1:30:00\u202fpm | 03/15/2024, 01:30 p.m. | 15/03/2024 13h30
15 Mar 2024 13:30 | 15-Mar-24 13:30 | March 15, 2024 at 1:30 PM | 15th March 2024 13:30
15. März 2024 13:30 | 15 mars 2024 13:30 | Fri, 15 Mar 2024 12:30:00 GMT | 15MAR2024:13:30:00
1710505800 | +1710505800.0 | 1710505800000 | 1710505800000000000 | 45366.5625 | 45366,5625
202403151330 | 20240315T123000Z | 2024年3月15日 13:30 | ２０２４-０３-１５ １３:３０
2024-03-15 13:30 - 14:30 | 2024-03-15 13:30-13:45 | 15.03.2024 13:30 – 15.03.2024 14:30
15/03/2024 13:30-15/03/2024 14:30 | 2024-03-15 13:30-2024-03-15 14:30
2024-03-15T12:30Z/2024-03-15T13:30Z | 15/03/2024 13:30:00 (CET) - 15/03/2024 14:30:00 (CET)
"""


@pytest.mark.parametrize("cell", each(SPELLINGS))
def test_spelling_of_a_time(read, cell):
    assert times(read, cell) == ["2024-03-15 13:30:00"]


def test_spellings_of_midnight_mixed_in_one_column(read):
    cells = ["2024-03-14 24:00", "2024-03-15", "15/03/2024 12:00 AM", "45366", "2024031500"]
    cells += ["2024-03-15 - 2024-03-16", "15.03.24 - 16.03.24"]
    assert times(read, *cells) == ["2024-03-15 00:00:00"] * len(cells)


NOT_TIMES = """
2024-02-30 10:00 | 2024-03-15 25:00 | 31/31/2024 | Mar 5 13:00:00 | 13:00 | 7
1970-01-01 00:00 | 9999-12-31 | 2024-03-15 13:00 XYZ | 3/15/2024 13:00 PM
"""


@pytest.mark.parametrize("cell", each(NOT_TIMES))
def test_what_is_not_a_time_is_dropped_and_listed(read, cell):
    assert len(times(read, "2024-01-01", cell, "2024-01-02")) == 2
    assert read.listed == {"the time is not a date": (3,)}


def test_one_row_settles_the_order_of_all(read):
    assert times(read, "01/02/2024", "13/06/2024")[0] == "2024-02-01 00:00:00"
    assert times(read, "01/02/2024", "06/13/2024")[0] == "2024-01-02 00:00:00"


def test_days_that_follow_one_another_settle_the_order(read):
    for cells in (["01/03/2024", "02/03/2024"], ["3/1/24", "3/2/24"], ["24/03/01", "24/03/02"]):
        found = times(read, *(f"{cell} {hour}:00" for cell in cells for hour in (8, 20)))
        assert found[::3] == ["2024-03-01 08:00:00", "2024-03-02 20:00:00"]


def test_dates_with_points_have_the_day_first(read):
    assert times(read, "01.02.2024") == ["2024-02-01 00:00:00"]


def test_an_open_order_needs_the_key(read):
    with pytest.raises(InputError, match=r'line 2.*"01/02/2024".*2024-02-01 or 2024-01-02.*date_'):
        times(read, "01/02/2024", "05/09/2024")
    assert times(read, "01/02/2024", date_order="Month-First") == ["2024-01-02 00:00:00"]


def test_contradicting_orders_are_refused(read):
    with pytest.raises(InputError, match=r"line 3.*month first.*line 2.*day first"):
        times(read, "13/01/2024", "01/14/2024")
    with pytest.raises(InputError, match='does not fit date_order = "month-first"'):
        times(read, "13/01/2024", date_order="month-first")


@pytest.mark.parametrize(
    "spell",
    [
        "{0}",
        "{1}",
        "{0:02}:00",
        "{0:02}-{1:02}",
        "{0}:00-{1}:00",
        "{0:02}:00 - {1:02}:00",
        "{2:.6f}",
    ],
)
def test_a_date_and_an_hour_in_two_columns(read, spell):
    rows = "".join(f"15.03.2024;{spell.format(h, h + 1, h / 24)};{h}\n" for h in range(24))
    prices = read.series("Date;Hour;value\n" + rows, time=["Date", "Hour"])
    assert prices.tolist() == prices.index.tz_convert(read.zone).hour.tolist() == list(range(24))


@pytest.mark.parametrize(
    ("day", "hours"),
    [
        ("2024-03-31", range(1, 24)),
        ("2024-03-31", [1, 2, *range(4, 25)]),
        ("2024-10-27", range(1, 26)),
        ("2024-10-27", [1, 2, 3, *range(3, 25)]),
    ],
)
def test_numbered_hours_on_the_day_of_a_clock_change(read, day, hours):
    rows = "".join(f"{day},{hour},{value}\n" for value, hour in enumerate(hours))
    prices = read.series("day,hour,value\n" + rows, time=["day", "hour"])
    assert prices.tolist() == list(range(len(hours)))
    assert prices.index[0] == pd.Timestamp(day, tz=read.zone)


def test_a_column_named_utc_is_not_read_on_the_local_clock(read):
    content = "HourUTC,value\n2024-01-01 00:00,1\n2024-01-01 01:00,2\n"
    with pytest.raises(InputError, match='Add timezone = "UTC"'):
        read.series(content, time="HourUTC")
    assert read.series(content, time="HourUTC", timezone="utc").index[0].hour == 0


NUMBERS = """
-1204.5 | -1204,5 | -1,204.50 | -1.204,50 | −1\xa0204,5 | -1'204.5 | (1,204.50) | 1204.50-
-1.2045e3 | -1,2045E+03 | -€1,204.50 | € -1.204,50 | -1204,5 kr. | -1204.5 EUR/kWh
-１２０４．５ | -1204.50000000000000001
"""


@pytest.mark.parametrize("cell", each(NUMBERS))
def test_spelling_of_a_number(read, cell):
    assert numbers(read, cell, "1") == [-1204.5, 1]


def test_other_rows_settle_the_decimal_mark(read):
    assert numbers(read, "1,204", "3,5") == [1.204, 3.5]
    assert numbers(read, "1,204", "3.5") == [1204, 3.5]
    assert numbers(read, "1.204", "0.350") == [1.204, 0.35]
    assert numbers(read, "1.204", "1.000.000") == [1204, 1e6]


def test_an_open_decimal_mark_needs_the_key(read):
    with pytest.raises(InputError, match=r'line 3, column "value": "1,204".*decimal = ","'):
        numbers(read, "7", "1,204")
    with pytest.raises(InputError, match="both marks"):
        numbers(read, "1,5", "1.5", "1,204")
    assert numbers(read, "7", "1,204", decimal=",") == [7, 1.204]
    assert numbers(read, "7", "1,204", decimal=".") == [7, 1204]
    with pytest.raises(InputError, match=r'"1.5" does not fit decimal = ","'):
        numbers(read, "7", "1.5", decimal=",")


@pytest.mark.parametrize("cell", ["-", "NA", "#DIV/0!", "inf", "1e999", "ca. 5", "5 ct", "1,2,3"])
def test_what_is_not_a_number_is_refused(read, cell):
    with pytest.raises(InputError, match=r"line 3.*not a number.*2024-01-01 01:00 Europe/Berlin"):
        numbers(read, "1", cell, "2")
