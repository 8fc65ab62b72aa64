"""The learners that a study knows by name."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from metacurl.errors import InputError
from metacurl.online import MetaCURL
from metacurl.study import references
from metacurl.study.oracle import restart_oracle
from metacurl.study.problem import Scenario
from metacurl.study.runner import Learner, Run, run
from metacurl.study.tuning import tune
from metacurl.words import advice


def _published(scenario: Scenario, **options: Any) -> Learner:
    return MetaCURL.published(scenario.dynamics, len(scenario), **options)


_UNTUNED: dict[str, Callable[[Scenario], Learner]] = {
    "metacurl": lambda scenario: MetaCURL(scenario.dynamics),
    "published": partial(_published, intervals="geometric"),
    "published-adaptive": partial(_published, intervals="geometric", weighting="adaptive"),
    "published-all": partial(_published, intervals="all"),
}
TUNED = ("greedy", "replan", "oracle")
LEARNERS = (*_UNTUNED, *TUNED)
DEFAULT_LEARNERS = ("metacurl", "published", "greedy", "replan")
_HINTS = ("forecast", "context")
_HINTS_USED = {"metacurl": _HINTS, "replan": ("forecast",)}


class Entrant(NamedTuple):
    """A learner's name, taken apart: `metacurl+forecast`, or `module:name+context`."""

    base: str
    hints: tuple[str, ...]

    @classmethod
    def parse(cls, name: str) -> "Entrant":
        base, *hints = name.split("+")
        if ":" not in base and base not in LEARNERS:
            raise InputError(
                f"there is no learner {base!r}{advice(base, LEARNERS)}, or your own as module:name"
            )
        for hint in hints:
            if hint not in (_HINTS if ":" in base else _HINTS_USED.get(base, ())):
                raise InputError(
                    f"learner {name!r}: {base} takes no {hint!r}. +forecast suits metacurl, "
                    "replan and your own; +context suits metacurl and your own"
                )
        return cls(base, tuple(sorted(set(hints), reverse=True)))

    def require_hints(self, scenario: Scenario) -> None:
        offered = {"forecast": scenario.has_forecasts, "context": scenario.has_contexts}
        for hint in self.hints:
            if not offered[hint]:
                raise InputError(
                    f"{scenario.name} has no {hint}s, so it cannot run {self.base}+{hint}"
                )

    def play(
        self,
        scenario: Scenario,
        own: references.Reference | None,
        warm_up: int,
        watch: Callable[[Any], object],
    ) -> Run:
        """Run it; a baseline at its best setting, which is then the run's name."""
        if self.base == "oracle":
            return restart_oracle(scenario, warm_up=warm_up)
        if self.base in TUNED:
            return tune(scenario, "+".join((self.base, *self.hints)), warm_up=warm_up).best()
        learner = references.call(own, scenario.dynamics) if own else _UNTUNED[self.base](scenario)
        return run(
            learner,
            scenario,
            forecasts="forecast" in self.hints,
            contexts="context" in self.hints,
            record=False,
            name=self.base,
            watch=watch,
        )
