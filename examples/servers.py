"""Three real request traces on real prices:  python servers.py [DAYS]"""

import gzip

import numpy as np
import pandas as pd
import public_data

from metacurl.fleet import backtest

START = pd.Timestamp("2023-03-01", tz="UTC")  # the traces are moved here, to meet the prices


def trace(name: str) -> pd.DataFrame:
    path = public_data.folder() / "requests" / name
    if name.startswith("nasa"):
        seconds = np.array(gzip.decompress(path.read_bytes()).split(), int)
        counts = seconds[: len(seconds) // 300 * 300].reshape(-1, 300).sum(axis=1)
        return pd.DataFrame(
            {"time": pd.date_range(START, periods=len(counts), freq="5min"), "requests": counts}
        )
    rows = pd.read_csv(path, parse_dates=["timestamp"])
    return pd.DataFrame(
        {"time": START + (rows["timestamp"] - rows["timestamp"][0]), "requests": rows["value"]}
    )


for name in (
    "nasa_1995_per_second.txt.gz",
    "Twitter_volume_AMZN.csv",
    "elb_request_count_8c0756.csv",
):
    requests = trace(name)
    # Sized from the first week, which is only learnt from: a third of 16 machines are busy on
    # average. A dropped request costs 10 times the energy to serve it, and so does an hour's wait.
    rate = requests["requests"][: 7 * 288].mean() / 300 * 3 / 16
    penalty = 10 * 0.222 * 0.10 / (3600 * rate)
    servers = {
        "kind": "servers",
        "machines": 16,
        "requests_per_second": rate,
        "delay_cost": penalty,
        "drop_cost": penalty,
        "history": {"file": requests},
    }
    first, last = public_data.period("2023-03-08", days=2)
    last = min(last, str((requests["time"].max() - pd.Timedelta(days=1)).date()))
    fleet = {
        "timezone": "UTC",
        "step": "15min",
        "period": [first, last],
        "price": public_data.prices(2023),
    }

    # The autoscaler gets its best setting, chosen in hindsight.
    tried = {
        share: backtest(
            fleet | {"devices": [servers | {"utilisation": share}]}, controllers=["reactive"]
        )
        for share in (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
    }
    best = min(tried, key=lambda share: tried[share].controllers["reactive"]["total"])
    result = backtest(fleet | {"devices": [servers | {"utilisation": best}]})
    table = result.to_frame()[["total", "energy_cost", "delay_cost", "drop_cost"]]
    print(f"\n{name}, {first} to {last}, reactive at {best:.0%}\n{table.round(2).to_string()}")
