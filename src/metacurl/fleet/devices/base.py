"""What the planner and the replay need from each kind of device."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from metacurl.fleet.calendar import Calendar, Day
from metacurl.fleet.devices.grid import Grid
from metacurl.fleet.inputs import InputLog, Source
from metacurl.fleet.market import Market
from metacurl.model import Dynamics, Moves
from metacurl.model.validation import Floats
from metacurl.online import NoiseTracker
from metacurl.online.state import Arrays

MEMORY_DAYS = 60  # a device counts for this long after its last row

Present = tuple[Floats, ...]  # each device's coordinates on its group's grid


@dataclass(frozen=True)
class Setting:
    """What all groups of a fleet share."""

    calendar: Calendar
    market: Market
    seed: int
    log: InputLog


class Effects(NamedTuple):
    """What one device does in a step, on average over the noise. Each is [N or 1, X, A]."""

    power: Floats  # kW
    power_squared: Floats
    service_cost: Floats  # money: discomfort, delay


class Replay(ABC):
    """The real devices of one group, moved through their history under one controller."""

    @abstractmethod
    def present(self, day: Day) -> Present:
        """The devices' state as the day begins."""

    @abstractmethod
    def run(self, day: Day, control: str | Floats) -> Floats:
        """Each step's kW, under one of the group's rules or a table [step, state] of commands."""

    @abstractmethod
    def figures(self, price: float) -> dict[str, float]:
        """Results so far. Those named *_cost join the total; `price` values stored energy."""

    def details(self) -> pd.DataFrame | None:
        """Results for each session or home, in the order of the group's `subjects`."""
        return None

    @abstractmethod
    def export(self) -> Arrays: ...

    @abstractmethod
    def restore(self, arrays: Arrays) -> None:
        """Go on from an export, with a history that may have grown or been trimmed."""


class Group(ABC):
    """Devices of one kind: their history, and a model of one of them for the planner."""

    kind: ClassVar[str]
    rules: ClassVar[tuple[str, ...]]  # the first is what the devices do when left alone
    command: ClassVar[str]  # the column of the policy table that a device obeys
    habit: ClassVar[str]  # what `habit_size` measures
    subject: ClassVar[str] = ""  # what a row of `subjects` is
    logs_every_step: ClassVar[bool] = False  # otherwise, a time with no row is one with no use
    lead: ClassVar[int] = 0  # row n of a law is tallied at step n + lead
    tracker: ClassVar[Any] = NoiseTracker  # called with (slots of a day, outcomes)

    grid: Grid
    commands: Floats  # [X, A]
    owed_kwh: Floats  # [X]: what a device in this state will still have to draw
    owed_squares: Floats | float = 0.0  # [X]: kW^2 hours, if it draws that evenly
    habit_size: Floats  # [E]: what each outcome adds to demand
    usual_noise: Floats  # [E]: the law before anything is known
    history: Any  # as read
    span: tuple[float, float]  # its first and last moments, in steps
    identity: dict[str, Any]  # the settings on which the meaning of stored counts depends

    def __init__(self, name: str, setting: Setting) -> None:
        self.name, self.setting, self.calendar = name, setting, setting.calendar

    def read(self, reader: Any, source: Source, **options: Any) -> Any:
        return reader(source, timezone=self.calendar.zone.key, log=self.setting.log, **options)

    def calibration(self, first: Day) -> Floats:
        """What the model takes, once, from the history before a loop's first day."""
        return np.empty(0)

    def calibrated(self, calibration: Floats) -> "Group":
        return self

    @property
    @abstractmethod
    def dynamics(self) -> Dynamics:
        """One device over the look-ahead, and one more step at which its state is valued."""

    def dynamics_from(self, *successor: Floats) -> Dynamics:
        """The model in which each (state, action, outcome) leads to a point on the grid."""
        successors, shares = self.grid.corners(*successor)
        _, states, actions, outcomes = successors.shape
        state, action, outcome = np.ogrid[:states, :actions, :outcomes]
        return Dynamics.from_moves(
            [Moves(state, action, successors, outcome, shares)], states=states, actions=actions,
            outcomes=outcomes, horizon=self.calendar.look_ahead + 1,
        )  # fmt: skip

    @abstractmethod
    def devices(self, day: Day) -> int:
        """How many devices are known when the day begins."""

    @abstractmethod
    def tally(self, day: Day) -> Floats:
        """[step, E]: the noise that the devices met, from rows before the day's end."""

    @abstractmethod
    def effects(self, law: Floats) -> Effects: ...

    def population(self, day: Day, present: Present, law: Floats) -> Floats:
        """[X]: the number of devices in each state. `law` is that of the day's first step."""
        return self.grid.count(1, 0, *present)[0]

    def table(self, policy: Floats) -> Floats:
        """[step, X]: the mean command of a policy [step, X, A]."""
        return np.einsum("nxa,xa->nx", policy, self.commands)

    @abstractmethod
    def replay(self, period: range) -> Replay:
        """A replay from the start of `period`, which is charged only for the steps within it."""

    def subjects(self, period: range) -> pd.DataFrame | None:
        """The sessions or homes that `Replay.details` describes."""
        return None

    @abstractmethod
    def read_present(self, file: Any, day: Day) -> Present:
        """The devices' state from a user's file or DataFrame."""


def mean_over_noise(law: Floats, power: Floats, service_cost: Floats) -> Effects:
    """The effects under a law [N, E], from those of each outcome, [X, A, E]."""
    return Effects(*(np.inner(law, each) for each in (power, power**2, service_cost)))


def recent(times: Floats, day: Day, calendar: Calendar, until: float) -> slice:
    """The rows, sorted by time, from MEMORY_DAYS before the day's start up to `until`."""
    since = calendar.after(day, -MEMORY_DAYS).first
    return slice(*np.searchsorted(times, (since, until)).tolist())
