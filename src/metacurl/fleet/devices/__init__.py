"""The kinds of device. Each has a model for the planner, and a replay of the real devices."""

from collections.abc import Callable

from metacurl.fleet.devices.base import Group, Present, Replay, Setting
from metacurl.fleet.devices.chargers import Chargers
from metacurl.fleet.devices.heaters import Heaters
from metacurl.fleet.devices.servers import Servers

KINDS: dict[str, Callable[..., Group]] = {kind.kind: kind for kind in (Chargers, Heaters, Servers)}

__all__ = ["KINDS", "Chargers", "Group", "Heaters", "Present", "Replay", "Servers", "Setting"]
