"""Servers: the planner's model of a cluster.

The state is the machines awake, the queue and the last step's requests, and the action is the
machines to run. Noise may not depend on the state, so demand is carried in the state: its square
root keeps a share `persistence` of its last value, and the noise is what is added to that.
"""

import copy
from functools import cached_property
from typing import Any

import numpy as np

from metacurl.errors import InputError
from metacurl.fleet.calendar import Day
from metacurl.fleet.devices.base import Effects, Group, Present, Setting, mean_over_noise
from metacurl.fleet.devices.cluster import Cluster, Service
from metacurl.fleet.devices.grid import Grid
from metacurl.fleet.devices.present import numbers, state_table
from metacurl.fleet.devices.serving import Serving
from metacurl.fleet.devices.settings import ServerSettings
from metacurl.fleet.inputs import read_requests
from metacurl.model import Dynamics
from metacurl.model.validation import Floats

_FITTED_DAYS = 28
_SIZES = 16  # numbers of machines that the planner tells apart
_LEVELS = np.linspace(0, 1.2, 13)  # the square root of demand, as a share of the cluster's most
_CHANGES = np.concatenate(([-0.4, -0.2], np.linspace(-0.1, 0.6, 15), [0.7, 0.8, 1.0, 1.2]))


class Servers(Group):
    kind = "servers"
    rules = ("always_on", "reactive")
    command = "run_machines"
    logs_every_step = True
    habit = "new demand, as the square root of a share of capacity, summed over the day"

    def __init__(self, name: str, setting: Setting, options: ServerSettings) -> None:
        super().__init__(name, setting)
        if options.wake_minutes > 60 * self.calendar.hours:
            raise InputError(f"[[devices]] {name}: wake_minutes is longer than a step; raise step")
        self.options, self._cluster = options, Cluster(options, self.calendar.hours)
        series = self.read(read_requests, options.history, step=self.calendar.step)
        self.history, self.requests = series.reset_index(), series.to_numpy()
        self.history.columns = ["time", "requests"]
        self._first = round(self.calendar.position(series.index[:1])[0])
        self.span = self._first, self._first + len(series)
        self.identity = options.model_dump(
            include={"machines", "requests_per_second", "persistence"}
        )

        self._persistence = 0.8 if options.persistence is None else options.persistence
        self._most = options.machines * self._cluster.throughput
        sizes = np.linspace(1, options.machines ** (1 / 1.5), _SIZES) ** 1.5
        sizes = (
            np.unique(sizes.round())
            if options.machines > _SIZES
            else np.arange(1.0, options.machines + 1)
        )
        queue = self._cluster.longest_queue * np.array([0, 0.25, 1])
        self.grid = Grid(machines=sizes, queue=queue, requests=self._most * _LEVELS**2)
        self._noise = Grid(change=_CHANGES)
        self.commands = np.tile(sizes, (self.grid.size, 1))
        self.owed_kwh, self.habit_size = np.zeros(self.grid.size), _CHANGES
        self.usual_noise = (_CHANGES >= 0) / (_CHANGES >= 0).sum()

    def _level(self, requests: Floats) -> Floats:
        return np.minimum(np.sqrt(requests / self._most), _LEVELS[-1])

    def _carried(self, requests: Floats) -> Floats:
        return self._persistence * self._level(requests)

    def calibration(self, first: Day) -> Floats:
        """The persistence: how much of a step's level carries into the next, by least squares."""
        slots = self.calendar.slots_a_day
        known = self.requests[: max(first.first - self._first, 0)][-_FITTED_DAYS * slots :]
        if self.options.persistence is not None or len(known) < 2 * slots:
            return np.array([self._persistence])
        levels = self._level(known) - self._level(known).mean()
        fitted = levels[1:] @ levels[:-1] / (levels @ levels + 1e-300)
        return np.array([np.clip(fitted, 0, 0.95)])

    def calibrated(self, calibration: Floats) -> "Servers":
        group = copy.copy(self)
        group._persistence = calibration.item()
        return group

    @cached_property
    def _outcomes(self) -> tuple[Service, Floats]:
        """The step, and its requests, each as [X, A, E] or broadcast to that."""
        awake, queue, last = (axis[:, None, None] for axis in self.grid.points)
        requests = self._most * (self._carried(last) + _CHANGES).clip(0) ** 2
        return self._cluster.step(awake, queue, self.commands[..., None], requests), requests

    @cached_property
    def dynamics(self) -> Dynamics:
        service, requests = self._outcomes
        return self.dynamics_from(self.commands[..., None], service.queue, requests)

    @cached_property
    def _penalty(self) -> Floats:
        return np.sum(list(self._cluster.penalties(self._outcomes[0]).values()), axis=0)

    def devices(self, day: Day) -> int:
        return self.options.machines

    def tally(self, day: Day) -> Floats:
        rows = np.arange(day.first, day.end) - self._first
        seen = np.flatnonzero((rows > 0) & (rows < len(self.requests)))
        now, before = self.requests[rows[seen]], self.requests[rows[seen] - 1]
        return self._noise.count(len(rows), seen, np.sqrt(now / self._most) - self._carried(before))

    def effects(self, law: Floats) -> Effects:
        service, _ = self._outcomes
        return mean_over_noise(law, service.power, self._penalty)

    def replay(self, period: range) -> Serving:
        return Serving(self._cluster, self.grid, self.requests, self._first)

    def read_present(self, file: Any, day: Day) -> Present:
        table = state_table(file, "machines", "queue", "requests")
        if len(table) > 1:
            raise InputError(f"{table.place(1)}: a cluster's state is one row. Remove the others.")
        machines = numbers(table, "machines", most=self.options.machines)
        return machines, numbers(table, "queue"), numbers(table, "requests")
