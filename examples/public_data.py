"""The public data of the fleet examples, as tables of a fleet file. See docs/data.md."""

import os
import sys
from pathlib import Path

import pandas as pd

ZONE = "Europe/Berlin"
LITRES_A_GALLON = 3.785


def folder() -> Path:
    if "METACURL_DATA" not in os.environ:
        sys.exit("Set METACURL_DATA to the folder of public data that docs/data.md describes.")
    return Path(os.environ["METACURL_DATA"])


def period(first: str, days: int) -> list[str]:
    """That many days, or as many as the command's first argument says."""
    days = int(sys.argv[1]) if len(sys.argv) > 1 else days
    return [first, str((pd.Timestamp(first) + pd.Timedelta(days=days - 1)).date())]


def prices(year: int) -> dict:
    """Day-ahead prices of eastern Denmark, from Energinet."""
    name = "DK2_2017_2022" if year < 2022 else "DK1_DK2_2021_2024"
    return {
        "file": folder() / f"grid/Elspotprices_{name}.csv",
        "time": "HourUTC",
        "timezone": "UTC",
        "value": "SpotPriceEUR",
        "unit": "EUR/MWh",
        "where": {"PriceArea": "DK2"},
    }


def cars() -> dict:
    """Measured home charging in Norway, from Sørensen and others."""
    history = {
        "file": folder() / "ev/Dataset1_charging_reports.csv",
        "device": "user_id",
        "plug_in": "plugin_time",
        "plug_out": "plugout_time",
        "energy": "energy_session",
    }
    return {"kind": "ev", "power_kw": 7.2, "history": history}


def heaters(year: int) -> dict:
    """NREL OCHRE's 50 simulated homes. They have no dates, so they are placed in a year."""
    homes = []
    for path in sorted((folder() / "water/ochre").glob("DHW_*.csv.gz")):
        flow = pd.read_csv(path, skip_blank_lines=False).fillna(0).to_numpy().sum(axis=1)
        gallons_a_day = 30 + 10 * int(path.name[4])  # for its number of bedrooms
        litres = flow * LITRES_A_GALLON * gallons_a_day * 365 / flow.sum()
        minute = flow.nonzero()[0]
        time = pd.Timestamp(year, 1, 1) + pd.to_timedelta(minute, "min")
        homes.append(
            pd.DataFrame({"device": path.name[4:14], "time": time, "volume": litres[minute]})
        )
    history = {"file": pd.concat(homes), "timezone": "Etc/GMT-1"}
    return {
        "kind": "water-heater",
        "volume_l": 250,
        "power_kw": 4.5,
        "loss_w_per_k": 2.17,
        "history": history,
    }
