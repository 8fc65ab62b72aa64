"""Simulated hot-water use on real prices and real renewables:  python heaters.py [DAYS]"""

import pandas as pd
import public_data

from metacurl.fleet import Fleet, backtest

heaters = public_data.heaters(2023)
fleet = {
    "timezone": public_data.ZONE,
    "step": "30min",
    "day_start": "14:00",
    "period": public_data.period("2023-02-01", days=7),
    "price": public_data.prices(2023),
    "objective": {"congestion": 0.01},
}


def generation(source: str) -> pd.Series:
    """German generation in kW, from SMARD, through the fleet's own reader."""
    table = {
        "file": public_data.folder() / "grid/Realisierte_Erzeugung_2022_2024_Stunde.csv",
        "time": "Datum von",
        "value": f"{source} [MWh] Berechnete Auflösungen",
        "unit": "MWh",
    }
    read = Fleet({"timezone": public_data.ZONE, "target": table}).inputs()["target"]
    return read.set_index("time")["value"]


# The shape of wind and sun within each day, at about the 25 kW that these homes use.
green = sum(map(generation, ["Wind Offshore", "Wind Onshore", "Photovoltaik"]))
profile = 25 * green / green.groupby(green.index.date).transform("mean")
following = {
    "target": {"file": profile.to_frame("value"), "unit": "kW"},
    "objective": {"follow": 0.5},
}

cases = {
    "On prices": ({}, {}),
    "Following wind and sun": (following, {}),
    "Tanks 20% smaller than stated": ({}, {"volume_error": -0.2}),
    "Tanks 20% larger than stated": ({}, {"volume_error": 0.2}),
    "10% of tanks ignore the plan": ({}, {"ignoring": 0.1}),
}
for title, (changes, faults) in cases.items():
    result = backtest(fleet | changes | {"devices": [heaters | faults]})
    rows = {
        name: each["groups"]["water-heater"] | each for name, each in result.controllers.items()
    }
    columns = [
        "total",
        "peak_kw",
        "unmet_kwh",
        "unmet_kwh_per_day_worst_5_percent",
        "switches_per_day",
    ]
    print(f"\n{title}\n{pd.DataFrame(rows).T[columns].astype(float).round(2).to_string()}")
