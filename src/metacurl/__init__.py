"""Steer populations in a world that changes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from metacurl.errors import InputError

if TYPE_CHECKING:
    from metacurl import fleet, objectives, offline, online, report, study  # noqa: F401
    from metacurl.interop import *  # noqa: F403
    from metacurl.model import *  # noqa: F403
    from metacurl.offline import *  # noqa: F403
    from metacurl.online import GreedyMDCURL, MetaCURL, load  # noqa: F401

__version__ = "0.1.0"

# Names load on first use, so that the command line starts without Numba or pandas.
_PACKAGES = ["fleet", "objectives", "offline", "online", "report", "study"]
_NAMES = {
    "model": "ANY_NOISE BestResponse Dynamics Episodes MDP Moves counts_from_noise "
    "counts_from_transitions sample_episodes",
    "interop": "from_gymnasium",
    "offline": "Budget ConvergenceError InfeasibleError Limit Solution gap mirror_descent solve",
    "online": "GreedyMDCURL MetaCURL load",
}
_HOME = {name: package for package, names in _NAMES.items() for name in names.split()}
__all__ = ["InputError", "objectives"]
__all__ += list(_HOME)


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return import_module(f"metacurl.{name}")
    if name not in _HOME:
        raise AttributeError(f"module 'metacurl' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"metacurl.{_HOME[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*__all__, *_PACKAGES, "__version__"})
