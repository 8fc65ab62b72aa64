"""Simulated drones that cover a map, under the hourly wind measured at JFK airport in 2013.

The wind is from the Iowa Environmental Mesonet, through the R package nycflights13 (CC0).
METACURL_DATA names the folder that holds wind/weather.csv.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd

import metacurl as mc
from metacurl import report, study

FIRST_DAY, DAYS = "2013-03-01", 28
MPH_FOR_A_CELL = 25  # this wind pushes a drone one cell at every step


def measured_wind(file: Path) -> np.ndarray:
    """[days, 24, 2]: the push east and north, in cells a step."""
    weather = pd.read_csv(file, parse_dates=["time_hour"], index_col="time_hour")
    weather = weather[(weather["origin"] == "JFK") & (weather["wind_speed"] < 100)]
    # A direction is where the wind comes from, in degrees clockwise from north.
    bearing, speed = np.radians(weather["wind_dir"]), weather["wind_speed"] / MPH_FOR_A_CELL
    push = pd.DataFrame({"east": -speed * np.sin(bearing), "north": -speed * np.cos(bearing)})
    hours = pd.date_range(FIRST_DAY, periods=24 * DAYS, freq="h", tz="UTC")
    push = push.reindex(hours)
    print(
        f"{push['east'].isna().sum()} of {len(hours):,} hours lack a reading and are interpolated"
    )
    return push.interpolate(limit_direction="both").clip(-1, 1).to_numpy().reshape(DAYS, 24, 2)


def main() -> None:
    file = Path(os.environ.get("METACURL_DATA", "."), "wind", "weather.csv")
    if not file.exists():
        print(f"Skipped: there is no {file}. docs/data.md says how to get it.")
        return
    world = study.drone_scenario(measured_wind(file), samples=10, seed=0, name="JFK wind")
    learners = {
        "metacurl": mc.MetaCURL(world.dynamics),
        "replan on yesterday": study.Replanner(world.dynamics, window=1),
        "replan on all days": study.Replanner(world.dynamics),
    }
    runs = [study.run(learner, world, name=name) for name, learner in learners.items()]
    print(study.non_stationarity(world))
    for each in runs:
        print(f"{each.name:<20} regret {each.total_regret():.0f}")

    last = world.episodes[-1].mdp
    policies = {"optimum": world.optimum.policies[-1], "metacurl": runs[0].policies[-1]}
    coverage = {name: last.occupancy(policy) for name, policy in policies.items()}
    report.plot_occupancy(coverage, world.grid).savefig("drones-coverage.png", dpi=150)
    report.plot_regret(runs).savefig("drones-regret.png", dpi=150)
    print("Wrote drones-coverage.png and drones-regret.png")


if __name__ == "__main__":
    main()
