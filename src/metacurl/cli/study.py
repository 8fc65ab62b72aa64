"""The command for research."""

from typing import Annotated

import typer

from metacurl.cli.fleets import Out

_SCENARIOS = (
    "four-rooms, drones, suite, one family of the suite, or your own module:name. "
    "Separate several with commas."
)
_LEARNERS = (
    "Any of metacurl, published, published-adaptive, published-all, greedy, replan, oracle, or "
    "your own module:name, separated by commas. Add +forecast or +context to pass one those."
)


def study(
    scenario: Annotated[str, typer.Argument(metavar="SCENARIO", help=_SCENARIOS)],
    out: Out,
    episodes: Annotated[int, typer.Option(metavar="T", help="Episodes in each run.")] = 300,
    seeds: Annotated[int, typer.Option(metavar="S", help="Random variants of each scenario.")] = 3,
    learners: Annotated[
        str, typer.Option(metavar="NAMES", help=_LEARNERS)
    ] = "metacurl,published,greedy,replan",
    warm_up: Annotated[
        int, typer.Option(metavar="K", help="Episodes left out of totals and of tuning.")
    ] = 0,
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="Local processes; one for each core by default.")
    ] = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.")
    ] = None,
) -> None:
    """Measure the regret of several learners. An interrupted study resumes."""
    from metacurl import report
    from metacurl.cli import printing
    from metacurl.study import compare

    with printing.progress("Runs") as advance:
        result = compare(
            scenario,
            learners,
            episodes=episodes,
            seeds=seeds,
            warm_up=warm_up,
            keep=out / "runs",
            cluster=cluster,
            workers=workers,
            progress=advance,
        )
    report.write_study(result, out)
    print(
        result.summary()
        .rename_axis(index=None, columns="mean regret")
        .to_string(float_format="{:.4g}".format)
    )
    print(report.study_headline(result))
    print(f"Wrote {out / 'report.html'}, regret.csv and totals.csv")
