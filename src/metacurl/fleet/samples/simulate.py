"""Simulated inputs, on the clock of Berlin. They are plausible, and calibrated on nothing."""

import numpy as np
import pandas as pd

from metacurl.model.validation import Bools, Floats, Ints

_ZONE = "Europe/Berlin"


def _bump(hour: Floats, centre: float, width: float) -> Floats:
    return np.exp(-0.5 * (((hour - centre + 12) % 24 - 12) / width) ** 2)


def _wander(generator: np.random.Generator, count: int, memory: float) -> Floats:
    """Noise of unit variance that keeps a share `memory` of its last value."""
    smooth = pd.Series(generator.normal(size=count + 500)).ewm(alpha=1 - memory).mean()
    return smooth.to_numpy()[500:] * np.sqrt((1 + memory) / (1 - memory))


def _clock(start: str, hours: Floats) -> pd.DatetimeIndex:
    """Local times, to the minute, from hours on the clock since `start`."""
    clock = pd.Timestamp(start) + pd.to_timedelta(np.round(hours * 60).astype(np.int64), "min")
    return clock.tz_localize(_ZONE, np.ones(len(clock), bool), nonexistent="shift_forward")


def _weekend(start: str, day: Ints) -> Bools:
    return (pd.Timestamp(start).weekday() + day) % 7 >= 5


def prices(start: str, days: int, seed: int = 0) -> pd.DataFrame:
    """Hourly, per MWh: peaks in the morning and the evening, and a dip on sunny days."""
    generator = np.random.default_rng([seed, 1])
    times = pd.date_range(start, periods=24 * days, freq="h", tz=_ZONE)
    hour, sun = times.hour.to_numpy(), generator.random(days).repeat(24)
    shape = 35 * _bump(hour, 8, 1.5) + 60 * _bump(hour, 19, 2) - 70 * sun * _bump(hour, 13, 2.5)
    level = 80 + 20 * _wander(generator, len(times), 0.97) - 15 * (times.day_of_week >= 5)
    return pd.DataFrame({"time": times, "price": (level + shape).round(2)})


def sessions(start: str, days: int, cars: int = 80, seed: int = 0) -> pd.DataFrame:
    """Home charging. After seven weeks, a third of the drivers begin to come home later."""
    generator = np.random.default_rng([seed, 2])
    day, car = np.nonzero(generator.random((days, cars)) < generator.uniform(0.25, 0.85, cars))
    count, weekend = len(day), _weekend(start, day)
    home = generator.normal(17.5, 1.2, cars)[car] + 2.5 * ((day >= 49) & (car % 3 == 0))
    arrival = np.clip(
        home - 2 * weekend + generator.normal(size=count) * (1 + 1.5 * weekend), 12, 23.9
    )
    leaving = np.clip(
        31.3 + 2.5 * _weekend(start, day + 1) + generator.normal(size=count), 28, 35.9
    )
    brief = generator.random(count) < 0.12
    leaving = np.where(brief, arrival + generator.uniform(1, 4, count), leaving)
    energy = np.minimum(generator.gamma(3, 4, count) + 1, 6.5 * (leaving - arrival - 0.1))
    return pd.DataFrame(
        {
            "device": pd.Categorical.from_codes(car, [f"car-{n + 1}" for n in range(cars)]),
            "plug_in": _clock(start, 24 * day + arrival),
            "plug_out": _clock(start, 24 * day + leaving),
            "energy": energy.round(2),
        }
    )


def draws(start: str, days: int, homes: int = 40, seed: int = 0) -> pd.DataFrame:
    """Showers, mostly in the morning and later at weekends, and taps all day."""
    generator = np.random.default_rng([seed, 3])
    events = generator.poisson(generator.uniform(4, 10, homes), (days, homes))
    day, home = np.divmod(np.repeat(np.arange(events.size), events.ravel()), homes)
    shower, morning = generator.random((2, len(day))) < [[0.3], [0.65]]
    usual = np.where(morning, 7 + 2 * _weekend(start, day), 20) + generator.normal(size=len(day))
    hour = np.where(shower, usual, generator.uniform(6, 23.9, len(day)))
    litres = np.where(shower, generator.gamma(9, 4.5, len(day)), generator.gamma(2, 3, len(day)))
    columns = {"device": [f"home-{n + 1}" for n in home], "time": _clock(start, 24 * day + hour)}
    frame = pd.DataFrame(columns | {"volume": litres.round(1)})
    return frame.drop_duplicates(["device", "time"]).sort_values(
        ["time", "device"], ignore_index=True
    )


def requests(start: str, days: int, seed: int = 0) -> pd.DataFrame:
    """Counts for each quarter of an hour, with a working day that starts sharply."""
    generator = np.random.default_rng([seed, 4])
    times = pd.date_range(start, periods=96 * days, freq="15min", tz=_ZONE)
    hour = times.hour.to_numpy() + times.minute.to_numpy() / 60
    office = ((hour >= 8) & (hour < 17) & (times.day_of_week < 5)) * 0.8
    rate = 250 * (0.3 + office + 0.9 * _bump(hour, 20, 2.5) + 0.4 * _bump(hour, 12, 3))
    rate *= np.exp(0.12 * _wander(generator, len(times), 0.8))
    return pd.DataFrame({"time": times, "requests": generator.poisson(900 * rate)})
