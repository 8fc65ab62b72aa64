"""The physics of a cluster of servers with one queue, for the model and the replay alike."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from metacurl.fleet.devices.settings import ServerSettings


class Service(NamedTuple):
    """One step of a cluster."""

    queue: Any  # requests waiting at its end
    power: Any  # kW
    delay: Any  # request-hours
    dropped: Any  # requests


@dataclass(frozen=True)
class Cluster:
    """Requests flow in evenly during a step. What the queue cannot hold is dropped."""

    options: ServerSettings
    hours: float

    @property
    def throughput(self) -> float:
        """The requests that one machine serves in a step."""
        return self.options.requests_per_second * 3600 * self.hours

    @property
    def longest_queue(self) -> float:
        """What all the machines would clear in `queue_minutes`."""
        return (
            self.options.machines
            * self.options.requests_per_second
            * 60
            * self.options.queue_minutes
        )

    def step(self, awake: Any, queue: Any, wanted: Any, requests: Any) -> Service:
        """Go from `awake` machines to `wanted`. One that is waking draws full power, unused."""
        options = self.options
        waking = np.maximum(wanted - awake, 0) * options.wake_minutes / 60 / self.hours
        working = wanted - waking
        served = np.minimum(queue + requests, working * self.throughput)
        waiting = np.minimum(queue + requests - served, self.longest_queue)
        load = served / np.maximum(working * self.throughput, 1e-12)
        watts = working * np.interp(load, np.linspace(0, 1, len(options.watts)), options.watts)
        watts = (
            watts + waking * options.watts[-1] + (options.machines - wanted) * options.sleep_watts
        )
        return Service(
            waiting, watts / 1000, waiting * self.hours, queue + requests - served - waiting
        )

    def penalties(self, service: Service) -> dict[str, Any]:
        return {
            "delay_cost": self.options.delay_cost * service.delay,
            "drop_cost": self.options.drop_cost * service.dropped,
        }
