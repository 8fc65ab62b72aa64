"""From fleet files to folders of results, one at a time or many in parallel."""

import os
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from metacurl import report
from metacurl.fleet import Backtest, Fleet, backtest
from metacurl.fleet.fleet import input_files, write_tables
from metacurl.fleet.inputs import load_settings, write_csv, write_text
from metacurl.fleet.settings import FleetSettings
from metacurl.study.batch import fingerprint, map_resumable

Progress = Callable[[int, int], object]


def report_one(
    fleet: str | os.PathLike[str],
    out: str | os.PathLike[str],
    controllers: Collection[str] | None = None,
    progress: Progress | None = None,
) -> Backtest:
    """Backtest a fleet, and write its tables and `report.html`."""
    loaded = Fleet.of(fleet)
    loaded.period()
    # Bad input, and then a folder that cannot be written to, are refused before the long part.
    write_tables({"input-log": loaded.log.to_frame()}, out, loaded)
    result = backtest(loaded, controllers=controllers, progress=progress)
    result.write(out)
    write_text(report.fleet_page(result), Path(out) / "report.html")
    return result


def report_many(
    fleets: Sequence[str | os.PathLike[str]],
    out: str | os.PathLike[str],
    controllers: Sequence[str] | None = None,
    *,
    cluster: str | None = None,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """`report_one` for each fleet, in a folder named after it. Returns `fleets.csv`.

    A fleet whose files have not changed since it was finished is not run again.
    """
    files, out = list(dict.fromkeys(Path(each).resolve() for each in fleets)), Path(out).resolve()
    top = os.path.commonpath([file.parent for file in files])
    names = [file.relative_to(top).as_posix().removesuffix(".toml") for file in files]
    jobs = [
        {
            "fleet": str(file),
            "out": str(out / name),
            "controllers": controllers,
            "digest": fingerprint([file, *input_files(load_settings(file, FleetSettings))]),
        }
        for file, name in zip(files, names, strict=True)
    ]
    results = map_resumable(_totals, jobs, out / "runs", cluster=cluster, progress=progress)
    deleted = [
        job
        for job, name in zip(jobs, names, strict=True)
        if not (out / name / "report.html").exists()
    ]
    map_resumable(_totals, deleted, None, cluster=cluster)
    totals = pd.DataFrame(
        {"fleet": name} | row for name, rows in zip(names, results, strict=True) for row in rows
    )
    write_csv(totals, out / "fleets.csv")
    return totals


def _totals(fleet: str, out: str, controllers: list[str] | None, digest: str) -> list[Any]:
    """`digest` only makes the job a new one when its files change."""
    frame = report_one(fleet, out, controllers).to_frame().rename_axis("controller")
    return frame[["total", "energy_kwh", "unmet_kwh", "peak_kw"]].reset_index().to_dict("records")
