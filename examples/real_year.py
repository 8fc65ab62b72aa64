"""Measured charging in Norway, in January 2020 or else:  python real_year.py FIRST LAST"""

import sys

import public_data

from metacurl.fleet import backtest

result = backtest(
    {
        "timezone": "Europe/Oslo",
        "day_start": "14:00",
        "period": sys.argv[1:] or ["2020-01-01", "2020-01-31"],
        "devices": [public_data.cars()],
        "price": public_data.prices(2019),
        "objective": {"congestion": 0.05},
    }
)
table = result.to_frame()[["total", "energy_cost", "peak_kw"]]
saved = table.loc["on_arrival", "total"] - table["total"]
print(table.assign(percent_of_possible=100 * saved / saved["hindsight"]).round(2).to_string())
print(f"The 90% band held {result.band_coverage:.1%} of the steps.")
