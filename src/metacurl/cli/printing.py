"""What the fleet commands show. Users' text is never read as markup."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Column, Table

from metacurl.fleet import Backtest, Fleet
from metacurl.fleet.inputs import InputLog


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal, and nothing in a log. Call the result with (done, total)."""
    console = Console(stderr=True)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def show_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"Note: {note}")


def show_inputs(fleet: Fleet) -> None:
    spans: list[tuple[float, float]]
    spans = [(s.steps.start, s.steps.stop) for s in fleet.market.signals.values()]
    spans += [group.span for group in fleet.groups]
    for (name, table), span in zip(fleet.inputs().items(), spans, strict=True):
        print(f"{name}: {len(table):,} rows, {' to '.join(map(fleet.calendar.describe, span))}")


def show_log(log: InputLog, out: Path | None = None) -> None:
    for entry in log.entries:
        print(entry)
    if log.entries and out:
        print(f"All of them are listed in {out / 'input-log.csv'}")


def show_backtest(result: Backtest) -> None:
    references = list(dict.fromkeys([*result.rules[:1], *filter(None, [result.best_rule])]))
    limited = result.fleet.settings.objective.capacity_kw is not None
    headers = [f"cost {result.fleet.currency}".strip(), "peak kW", "unmet kWh"]
    headers += ["breaches"] if limited else []
    headers += [f"saving on\n{name}" for name in references]
    columns = [Column(header, justify="right") for header in headers]
    table = Table("controller", *columns, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for name, figures in result.controllers.items():
        cells = [
            f"{figures['total']:,.2f}",
            f"{figures['peak_kw']:,.1f}",
            f"{figures['unmet_kwh']:,.1f}",
        ]
        cells += [f"{figures['breaches']:,}"] if limited else []
        cells += [f"{result.saving(name, other):.1%}".replace("nan%", "-") for other in references]
        table.add_row(name, *cells, style="bold" if name == "metacurl" else None)
    # Wide enough for any table, because a number that is cut short misleads.
    Console(markup=False, highlight=False, emoji=False, width=250).print(table)
    if result.best_rule:
        print(f"The best simple rule is {result.best_rule}.")
    show_notes(result.notes)
