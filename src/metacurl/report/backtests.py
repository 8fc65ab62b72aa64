"""From fleet files to folders of results, one at a time or many in parallel."""

import os
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from metacurl import report
from metacurl.csv_output import write_csv
from metacurl.fleet import Backtest, Fleet, backtest
from metacurl.fleet.fleet import input_files, write_tables
from metacurl.fleet.inputs import load_settings
from metacurl.fleet.settings import FleetSettings
from metacurl.study.batch import fingerprint, map_resumable
from metacurl.writing import write_text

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
    jobs: list[dict[str, Any]] = [
        {
            "fleet": str(file),
            "out": str(out / name),
            "controllers": controllers,
            "digest": fingerprint([file, *input_files(load_settings(file, FleetSettings))]),
        }
        for file, name in zip(files, names, strict=True)
    ]
    results = map_resumable(_run, jobs, out / "runs", cluster=cluster, progress=progress)
    # A kept result outlives its folder, which may since have been deleted or written over.
    stale = [
        j for j, kept in zip(jobs, results, strict=True) if kept["written"] != _written(j["out"])
    ]
    map_resumable(_run, stale, None, cluster=cluster)
    totals = pd.DataFrame(
        {"fleet": name} | row
        for name, kept in zip(names, results, strict=True)
        for row in kept["rows"]
    )
    write_csv(totals, out / "fleets.csv")
    return totals


def _run(fleet: str, out: str, controllers: list[str] | None, digest: str) -> dict[str, Any]:
    """`digest` only makes the job a new one when its files change."""
    frame = report_one(fleet, out, controllers).to_frame().rename_axis("controller")
    totals = frame[["total", "energy_kwh", "unmet_kwh", "peak_kw"]].reset_index()
    return {"rows": totals.to_dict("records"), "written": _written(out)}


def _written(out: str) -> str:
    paths = Path(out) / "summary.json", Path(out) / "report.html"
    return fingerprint(path for path in paths if path.exists())
