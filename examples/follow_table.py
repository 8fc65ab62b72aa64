"""A charger that follows a policy table with nothing but Python's standard library.

python follow_table.py [policy.csv]
"""

import csv
import subprocess
import sys
from bisect import bisect_right
from collections import defaultdict
from datetime import datetime, timedelta


def read_table(path):
    """{start of step: {(hours_left, even_kw): speed}}"""
    table = defaultdict(dict)
    with open(path, newline="") as file:  # noqa: PTH123
        for row in csv.DictReader(file):
            point = float(row["hours_left"]), float(row["even_kw"])
            table[datetime.fromisoformat(row["time"])][point] = float(row["speed"])
    return dict(table)


def neighbours(axis, value):
    """The two grid values around a value, with their weights. Beyond the grid, its end."""
    upper = min(max(bisect_right(axis, value), 1), len(axis) - 1)
    share = min(max((value - axis[upper - 1]) / (axis[upper] - axis[upper - 1]), 0), 1)
    return (axis[upper - 1], 1 - share), (axis[upper], share)


def charge(table, start, step, now, departure, need_kwh, max_kw):
    """The kW to draw from `now` to the end of the step that began at `start`."""
    hour = timedelta(hours=1)
    even_kw, speed = need_kwh / ((departure - now) / hour), 1.0  # with no table: spread evenly
    if speeds := table.get(start):
        hours, rates = (sorted(set(axis)) for axis in zip(*speeds, strict=True))
        speed = sum(
            speeds[left, rate] * one * other
            for left, one in neighbours(hours, (departure - start) / hour)
            for rate, other in neighbours(rates, even_kw)
        )
    end = min(start + step, departure)
    must_kw = (need_kwh - max_kw * ((departure - end) / hour)) / ((end - now) / hour)
    return min(max(speed * even_kw, must_kw), max_kw, need_kwh / ((end - now) / hour))


if __name__ == "__main__":
    if len(sys.argv) == 1:  # make a table to follow
        for command in "init ev sample", "plan sample/fleet.toml --day 2025-03-04 --out sample":
            subprocess.run([sys.executable, "-m", "metacurl", *command.split()], check=True)
    table = read_table(sys.argv[1] if len(sys.argv) > 1 else "sample/policy.csv")
    first, second = sorted(table)[:2]
    step, need = second - first, 20.0
    now, departure = first + timedelta(hours=4), first + timedelta(hours=17)
    while now < departure:
        power = charge(table, now, step, now, departure, need, max_kw=7.2)
        need -= power * (step / timedelta(hours=1))
        print(f"{now:%H:%M} UTC  {power:4.1f} kW  {abs(need):4.1f} kWh to go")
        now += step
