"""Servers: the real cluster, with its counted requests."""

import math
from collections import Counter
from typing import Any

import numpy as np

from metacurl.fleet.calendar import Day
from metacurl.fleet.devices.base import Present, Replay
from metacurl.fleet.devices.cluster import Cluster
from metacurl.fleet.devices.grid import Grid
from metacurl.model.validation import Floats
from metacurl.online.state import Arrays


class Serving(Replay):
    """Steps the cluster, which starts with every machine awake and no queue."""

    def __init__(self, cluster: Cluster, grid: Grid, requests: Floats, first: int) -> None:
        self._cluster, self._grid, self._requests, self._first = cluster, grid, requests, first
        self._awake, self._queue = float(cluster.options.machines), 0.0
        self._totals: Any = Counter()

    def _requests_at(self, step: int) -> float:
        """Before the history, all that the cluster can serve; after it, the last count."""
        if step < self._first:
            return self._cluster.options.machines * self._cluster.throughput
        return self._requests[min(step - self._first, len(self._requests) - 1)]

    def present(self, day: Day) -> Present:
        return tuple(np.array([[self._awake], [self._queue], [self._requests_at(day.first - 1)]]))

    def run(self, day: Day, control: str | Floats) -> Floats:
        cluster, load = self._cluster, np.zeros(len(day.steps))
        for index, step in enumerate(day.steps):
            last, wanted = self._requests_at(step - 1), cluster.options.machines
            if not isinstance(control, str):
                wanted = round(
                    self._grid.look_up(control[index], self._awake, self._queue, last).item()
                )
            elif control == "reactive":
                needed = (last / cluster.options.utilisation + self._queue) / cluster.throughput
                wanted = min(max(math.ceil(needed), 1), wanted)
            service = cluster.step(self._awake, self._queue, wanted, self._requests_at(step))
            self._totals.update(
                cluster.penalties(service),
                delay_request_hours=service.delay,
                dropped_requests=service.dropped,
                wakes=max(wanted - self._awake, 0),
            )
            self._awake, self._queue, load[index] = wanted, service.queue, service.power
        return load

    def figures(self, price: float) -> dict[str, float]:
        return {"unmet_kwh": 0.0} | {name: float(total) for name, total in self._totals.items()}

    def export(self) -> Arrays:
        return {"cluster": np.array([self._awake, self._queue], float)}

    def restore(self, arrays: Arrays) -> None:
        self._awake, self._queue = arrays["cluster"].tolist()
