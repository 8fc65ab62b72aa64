"""The time to read a large file of sessions, against a careful hand-written pandas reading.

Each reading runs in a process of its own, so that its peak memory is its own.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import measure
import numpy as np
import pandas as pd

from metacurl.fleet.inputs import InputLog, SessionSource, read_sessions

ZONE = "Europe/Oslo"
DAYS = 60
SHARE_CHARGING = 0.85


def simulate(path: Path, cars: int) -> None:
    """Sessions on the local clock, to the second, across a clock change."""
    rng = np.random.default_rng(0)
    with path.open("w") as stream:
        stream.write("device,plug_in,plug_out,energy\n")
        for day in np.datetime64("2024-10-01", "s") + np.arange(DAYS) * 86400:
            ids = np.flatnonzero(rng.random(cars) < SHARE_CHARGING)
            plug_in = day + rng.normal(18 * 3600, 2.5 * 3600, len(ids)).astype(int)
            plug_out = plug_in + rng.integers(3600, 16 * 3600, len(ids))
            energy = rng.gamma(2, 6, len(ids))
            columns = [ids, plug_in.astype(str), plug_out.astype(str), energy]
            rows = zip(*(column.tolist() for column in columns), strict=True)
            stream.writelines(map("car%06d,%s,%s,%.2f\n".__mod__, rows))


def with_metacurl(path: Path) -> pd.DataFrame:
    return read_sessions(SessionSource(file=path), timezone=ZONE, log=InputLog())


def by_hand(path: Path) -> pd.DataFrame:
    """The same table, from a reader that is told the layout and reports nothing."""
    frame = pd.read_csv(path, dtype={"device": str, "energy": float})
    frame["device"] = frame["device"].astype("category")
    for name in ("plug_in", "plug_out"):
        clock = pd.to_datetime(frame[name], format="ISO8601").dt
        first = np.ones(len(frame), bool)
        local = clock.tz_localize(ZONE, ambiguous=first, nonexistent=pd.Timedelta(hours=1))
        frame[name] = local.dt.tz_convert("UTC")
    frame = frame[(frame["plug_out"] > frame["plug_in"]) & (frame["energy"] >= 0)]
    frame = frame.drop_duplicates().rename(columns={"energy": "energy_kwh"})
    return frame.sort_values(["plug_in", "device"], ignore_index=True)


READERS = {"`read_sessions`": with_metacurl, "pandas by hand": by_hand}


def time_one(name: str, path: Path) -> None:
    """Leave the seconds, and totals by which to compare the readings, beside the file."""
    start = time.perf_counter()
    frame = READERS[name](path)
    seconds = time.perf_counter() - start
    stay = (frame["plug_out"] - frame["plug_in"]).dt.total_seconds().sum()
    totals = len(frame), round(stay), round(frame["energy_kwh"].sum())
    path.with_suffix(".json").write_text(json.dumps([seconds, totals]))


def run(cars: int = 100_000) -> str:
    """A Markdown table of both readings of `cars` cars' sessions."""
    found = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "sessions.csv"
        simulate(path, cars)
        for name in READERS:
            _, peak = measure.process(__file__, name, path)
            found.append((peak, *json.loads(path.with_suffix(".json").read_text())))
    peaks, times, totals = zip(*found, strict=True)
    if totals[0] != totals[1]:
        raise RuntimeError(f"the readings differ: {totals}")
    rows = [
        (name, measure.shown(taken), f"{peak:.2f} GiB", f"{times[1] / taken:.1f}×")
        for name, taken, peak in zip(READERS, times, peaks, strict=True)
    ]
    title = f"{cars:,} cars, {DAYS} days, {totals[0][0]:,} rows"
    return measure.table([title, "Time", "Peak memory", "Speed"], rows)


if __name__ == "__main__":
    time_one(sys.argv[1], Path(sys.argv[2]))
