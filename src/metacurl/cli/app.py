"""The `metacurl` command. Each subcommand imports what it needs, so that help is instant."""

import io
import sys
from typing import Annotated

import typer

from metacurl import __version__
from metacurl.cli import fleets, study
from metacurl.errors import InputError, MissingExtraError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    fleets.demo,
    fleets.init,
    fleets.check,
    fleets.backtest,
    fleets.plan,
    fleets.observe,
    study.study,
):
    app.command()(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Steer chargers, water heaters and servers whose users' habits change."""


def main() -> None:
    """Exit with status 2, and one message, on bad input."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # cron and Windows may not have UTF-8
    try:
        app(prog_name="metacurl")
    except (InputError, MissingExtraError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
