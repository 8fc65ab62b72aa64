"""Real cars and simulated heaters behind one connection:  python shared_limit.py [DAYS]"""

import public_data

from metacurl.fleet import backtest

groups = public_data.cars(), public_data.heaters(2019)
fleet = {
    "timezone": public_data.ZONE,
    "day_start": "14:00",
    "period": public_data.period("2019-04-01", days=3),
    "price": public_data.prices(2019),
}


def run(devices, capacity):
    settings = fleet | {"devices": list(devices), "objective": {"capacity_kw": capacity}}
    result = backtest(settings, controllers=["metacurl"])
    return result.controllers["metacurl"]["total"], result.load["metacurl"]


def show(title, cost, load, capacity):
    breaches = (load > capacity).mean()
    print(f"{title:28} cost {cost:8.2f}  peak {load.max():5.1f} kW  over the limit {breaches:.2%}")


unlimited = run(groups, None)
for capacity in 100, 130:
    print(f"\nA limit of {capacity} kW")
    show("Ignoring it", *unlimited, capacity)
    show("Together", *run(groups, capacity), capacity)
    for share in 0.3, 0.4, 0.5:
        cars, heaters = run(groups[:1], share * capacity), run(groups[1:], (1 - share) * capacity)
        show(
            f"Apart, {share:.0%} of it for cars",
            cars[0] + heaters[0],
            cars[1] + heaters[1],
            capacity,
        )
