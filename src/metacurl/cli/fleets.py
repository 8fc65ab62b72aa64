"""The commands for fleets."""

from pathlib import Path
from typing import Annotated

import typer

FleetFile = Annotated[Path, typer.Argument(metavar="FLEET", help="The fleet file.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")]
Date = Annotated[str, typer.Option(metavar="DATE", help="The day, such as 2025-03-30.")]


def demo(out: Out = Path("metacurl-demo")) -> None:
    """Backtest a simulated fleet of electric cars."""
    from metacurl.fleet import samples

    print("A simulated fleet of 80 cars. The first run also compiles the solver.")
    backtest([samples.init("ev", out)], out)


def init(
    kind: Annotated[str, typer.Argument(metavar="KIND", help="ev, water-heater or servers.")],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to write to.")],
) -> None:
    """Write a commented fleet file and simulated sample files."""
    import shlex

    from metacurl.fleet import samples

    file = samples.init(kind, folder)
    print(f"Wrote {file} and simulated inputs. Point it at your own files, or try it as it is:")
    print(" ", shlex.join(["metacurl", "backtest", str(file), "--out", str(folder / "backtest")]))


def check(file: FleetFile, out: Out) -> None:
    """Read the inputs, and write them as they were understood."""
    from metacurl.cli import printing
    from metacurl.fleet import Fleet

    fleet = Fleet(file)
    fleet.write(out)
    printing.show_inputs(fleet)
    printing.show_log(fleet.log, out)
    print(f"Wrote the inputs, as understood, to {out}")


def backtest(
    files: Annotated[
        list[Path], typer.Argument(metavar="FLEET...", help="Several run in parallel, and resume.")
    ],
    out: Out,
    controllers: Annotated[
        str | None, typer.Option(metavar="NAMES", help="Only these, separated by commas.")
    ] = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler that shares the files.")
    ] = None,
) -> None:
    """Replay the history under each controller, and report what each would have cost."""
    from metacurl.cli import printing
    from metacurl.report import backtests

    names = [name.strip() for name in controllers.split(",")] if controllers else None
    if len(files) > 1 or cluster:
        with printing.progress("Fleets") as advance:
            totals = backtests.report_many(files, out, names, cluster=cluster, progress=advance)
        print(totals.to_string(index=False, float_format="{:,.2f}".format))
        print(f"Wrote {out / 'fleets.csv'}, and a folder for each fleet")
        return
    with printing.progress("Days") as advance:
        result = backtests.report_one(files[0], out, names, advance)
    printing.show_log(result.fleet.log, out)
    printing.show_backtest(result)
    print(f"Wrote {out / 'report.html'}, summary.json and load.csv")


def plan(
    file: FleetFile,
    day: Date,
    out: Out,
    state: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="The devices' present state; once for each group."),
    ] = None,
) -> None:
    """Write a day's policy table, and the expected load with its band."""
    from metacurl import fleet
    from metacurl.cli import printing

    result = fleet.plan(file, day, state=state or None)
    written = result.write(out)
    printing.show_log(result.fleet.log)
    printing.show_notes(result.notes)
    start = result.fleet.calendar.describe(result.day.first)
    print(
        f"From {start}: expect {result.energy_kwh:,.0f} kWh, peak {result.expected.max():,.1f} kW"
    )
    print(f"Wrote {' and '.join(written)} to {out}")


def observe(file: FleetFile, day: Date) -> None:
    """Learn from a day's rows of the history, and save."""
    from metacurl import fleet
    from metacurl.cli import printing

    loaded = fleet.Fleet(file)
    result = fleet.observe(loaded, day)
    printing.show_log(loaded.log)
    if not result.days:
        print(f"Already observed up to {result.last_day}; nothing changed")
        return
    caught_up = f", having caught up from {result.days[0]}" if len(result.days) > 1 else ""
    print(f"Observed {result.last_day}{caught_up}; saved to {loaded.state_file}")
