"""The time to read a large file of sessions, against a careful hand-written pandas reading.

Run `python benchmarks/reading.py [CARS]`. Each reading runs in a process of its own, so that
its peak memory is its own.
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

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


def measure(read: Callable[[Path], pd.DataFrame], path: Path) -> tuple[float, float, tuple]:
    """Seconds, peak GiB, and totals by which to compare the results."""
    start = time.perf_counter()
    frame = read(path)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    gib = peak / 2 ** (30 if sys.platform == "darwin" else 20)
    stay = (frame["plug_out"] - frame["plug_in"]).dt.total_seconds().sum()
    return seconds, gib, (len(frame), round(stay), round(frame["energy_kwh"].sum()))


def in_new_process(function: Callable, *arguments: object) -> tuple:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def run(cars: int = 100_000) -> str:
    """A Markdown table of both readings of `cars` cars' sessions."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "sessions.csv"
        in_new_process(simulate, path, cars)
        ours, theirs = (in_new_process(measure, read, path) for read in (with_metacurl, by_hand))
    if ours[2] != theirs[2]:
        raise RuntimeError(f"the readings differ: {ours[2]} and {theirs[2]}")
    rows = [
        f"| {name} | {seconds:.1f} | {gib:.2f} | {seconds / theirs[0]:.2f} |"
        for name, (seconds, gib, _) in {"`read_sessions`": ours, "pandas by hand": theirs}.items()
    ]
    title = f"{cars:,} cars, {DAYS} days, {ours[2][0]:,} rows"
    header = f"| {title} | Seconds | Peak GiB | Time against pandas |"
    return "\n".join([header, "|---|---:|---:|---:|", *rows])


if __name__ == "__main__":
    print(run(*map(int, sys.argv[1:])))
