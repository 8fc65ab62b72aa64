"""Reading the devices' present state from a user's file."""

from typing import Any

import numpy as np

from metacurl.fleet.inputs import Source
from metacurl.fleet.inputs.numbers import read_numbers
from metacurl.fleet.inputs.table import Table
from metacurl.model.validation import Floats


class StateSource(Source):
    """The columns of a state file have fixed names."""

    departure: str = "departure"
    energy: str = "energy"
    temperature: str = "temperature"
    machines: str = "machines"
    queue: str = "queue"
    requests: str = "requests"


def state_table(file: Any, *columns: str) -> Table:
    return Table(StateSource(file=file), columns)


def numbers(table: Table, column: str, unit: str = "", most: float = np.inf) -> Floats:
    """A column in which every row must hold a number from 0 to `most`."""
    values = read_numbers(table, column, unit)
    wanted = "of 0 or more" if most == np.inf else f"from 0 to {most:g}"
    table.refuse(
        column, ~((values >= 0) & (values <= most)), f"is not a number {wanted}. Correct it."
    )
    return values
