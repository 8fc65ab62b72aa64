"""Small simulated fleets, as mappings with DataFrames."""

import pandas as pd

from metacurl.fleet.samples import simulate

START, DAYS = "2025-03-01", 45
PRICES = simulate.prices(START, DAYS + 2)
SESSIONS = simulate.sessions(START, DAYS, cars=25)
DRAWS = simulate.draws(START, DAYS, homes=15)
REQUESTS = simulate.requests(START, DAYS)


def at(text):
    return pd.Timestamp(text, tz="Europe/Berlin")


def cars(history=SESSIONS, **options):
    return {"kind": "ev", "power_kw": 7.2, "history": {"file": history}} | options


def heaters(history=DRAWS, **options):
    return {"kind": "water-heater", "history": {"file": history}} | options


def servers(history=REQUESTS, **options):
    sizes = {"machines": 6, "requests_per_second": 110, "delay_cost": 2e-6, "drop_cost": 1e-5}
    return {"kind": "servers", "history": {"file": history}} | sizes | options


def fleet(*devices, prices=PRICES, period=("2025-03-10", "2025-03-14"), **settings):
    return {
        "timezone": "Europe/Berlin",
        "day_start": "14:00",
        "period": period and list(period),
        "devices": list(devices or [cars()]),
        "price": {"file": prices, "value": "price", "unit": "EUR/MWh"},
        "objective": {"congestion": 0.02},
    } | settings


def sessions(*rows, **columns):
    """From (plug-in, plug-out, kWh), with days of March 2025 such as "10 18:30"."""
    frame = pd.DataFrame(rows, columns=["plug_in", "plug_out", "energy"])
    for column in "plug_in", "plug_out":
        frame[column] = [at(f"2025-03-{text}") for text in frame[column]]
    return frame.assign(**{"device": [f"car {n}" for n in range(len(rows))]} | columns)
