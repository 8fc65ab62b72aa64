"""The same prices, saved in nine layouts around each clock change."""

from pathlib import Path

import pandas as pd
import pytest

from metacurl.csv_output import write_csv
from metacurl.errors import InputError
from metacurl.fleet.inputs import (
    InputLog,
    PriceSource,
    Settings,
    TimeZone,
    load_settings,
    read_series,
)

LAYOUTS = Path(__file__).parent / "layouts"
READABLE = sorted(path for path in LAYOUTS.glob("*/*.toml") if "refuse" not in path.name)


class PricesOnly(Settings):
    timezone: TimeZone
    step: str
    price: PriceSource


def read(path):
    fleet = load_settings(path, PricesOnly)
    step = pd.Timedelta(fleet.step)
    return read_series(fleet.price, timezone=fleet.timezone, step=step, log=InputLog())


@pytest.mark.parametrize("path", READABLE, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_layout_gives_the_expected_file(path, tmp_path):
    write_csv(read(path).reset_index(), tmp_path / "price.csv")
    assert pd.read_csv(tmp_path / "price.csv").equals(pd.read_csv(path.parent / "expected.csv"))


@pytest.mark.parametrize("name", ["refuse-missing-hour", "refuse-two-values"])
@pytest.mark.parametrize(
    ("season", "local", "utc"),
    [
        ("spring", "2024-03-30 13:00", "2024-03-30 12:00"),
        ("autumn", "2024-10-26 13:00", "2024-10-26 11:00"),
    ],
)
def test_refusal_names_the_hour(name, season, local, utc):
    with pytest.raises(InputError, match=rf"{name}.csv, line .*{local} Europe/Berlin \({utc} UTC"):
        read(LAYOUTS / season / f"{name}.toml")
