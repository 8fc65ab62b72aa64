"""Rules that weigh sleeping experts by their regrets. Weights are formed in log space."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from metacurl.errors import InputError
from metacurl.model import validation as check
from metacurl.model.validation import Floats
from metacurl.online.parts import Weighting
from metacurl.online.state import ArrayState

# So far behind, an expert has no say, and can still come back soon once it is right.
_GAPS_BEHIND, _ROUNDS_BEHIND = 10, 3
# A gap far above the differences between the experts in play is left from an upheaval, and keeps
# the weights from moving. It fades faster.
_STALE_GAP, _FASTEST_FADING = 30, 0.8


def softmax(logits: Floats, axis: int | None = None) -> Floats:
    odds = np.exp(logits - logits.max(axis=axis, keepdims=True))
    return odds / odds.sum(axis=axis, keepdims=True)


class ExpertTable(ArrayState):
    """A base for weightings: a row of numbers for each expert, which starts as zeros."""

    state: tuple[str, ...] = ("names", "table")
    columns = 1

    def __init__(self) -> None:
        self.names: list[str] = []
        self.table = np.zeros((0, self.columns))

    def _places(self, names: Sequence[str]) -> list[int]:
        place = {name: index for index, name in enumerate(self.names)}
        return [place.get(name, len(place)) for name in names]

    def read(self, names: Sequence[str]) -> Floats:
        """These experts' numbers, [columns, experts]."""
        return np.vstack((self.table, np.zeros(self.columns)))[self._places(names)].T

    def write(self, names: Sequence[str], *columns: Floats) -> None:
        self.names = list(dict.fromkeys([*self.names, *names]))
        newcomers = np.zeros((len(self.names) - len(self.table), self.columns))
        self.table = np.vstack((self.table, newcomers))
        self.table[self._places(names)] = np.column_stack(columns)

    def forget(self, names: Sequence[str]) -> None:
        gone = set(names)
        self.table = self.table[[name not in gone for name in self.names]]
        self.names = [name for name in self.names if name not in gone]


class SleepingEWA(ExpertTable):
    """Algorithm 2: weights proportional to exp(eta * R).

    R is the sum, over an expert's waking rounds, of the learner's loss less its own.

    >>> rule = SleepingEWA(eta=math.log(3))
    >>> rule.update(["a", "b"], np.array([0.0, 1.0]), loss=0.5)
    >>> rule.weights(["a", "b"]).round(2).tolist()
    [0.75, 0.25]
    """

    def __init__(self, eta: float) -> None:
        super().__init__()
        self.eta = float(check.as_nonnegative(eta, "eta"))
        self.settings = {"eta": self.eta}

    def weights(self, names: Sequence[str]) -> Floats:
        return softmax(self.eta * self.read(names)[0])

    def update(self, names: Sequence[str], losses: Floats, loss: float) -> None:
        self.write(names, self.read(names)[0] + (loss - np.asarray(losses)))

    def __repr__(self) -> str:
        return f"SleepingEWA(eta={self.eta:.4g})"


class AdaNormalHedge(ExpertTable):
    """The rule of Luo and Schapire (2015), whose regret adapts to each expert's own interval.

    Weights are proportional to P(R + 1, C + 1) - P(R - 1, C + 1), with P(R, C) =
    exp(max(R, 0) ** 2 / (3 * C)). R sums an expert's regrets and C their sizes, both in units of
    `loss_range`. If that gives every expert 0, the weights are equal.
    """

    columns = 2

    def __init__(self, loss_range: float = 1.0) -> None:
        super().__init__()
        self.loss_range = check.as_positive(loss_range, "loss_range")
        self.settings = {"loss_range": self.loss_range}

    def weights(self, names: Sequence[str]) -> Floats:
        regret, size = self.read(names)
        above = np.maximum(regret + 1, 0) ** 2 / (3 * (size + 1))
        rise = (np.clip(regret + 1, 0, 2) * np.maximum(regret + 1, 2 * regret)) / (3 * (size + 1))
        if not (rise > 0).any():
            return np.full(len(names), 1 / len(names))
        with np.errstate(divide="ignore"):
            return softmax(above + np.log(-np.expm1(-rise)))

    def update(self, names: Sequence[str], losses: Floats, loss: float) -> None:
        (regret, size), step = self.read(names), (loss - np.asarray(losses)) / self.loss_range
        self.write(names, regret + step, size + abs(step))

    def __repr__(self) -> str:
        return f"AdaNormalHedge(loss_range={self.loss_range:g})"


class AdaHedge(ExpertTable):
    """AdaHedge (de Rooij et al., 2014) with a fading memory: the default, which has no scale.

    Weights are proportional to prior * exp(2 * R / gap). The regrets R, and the sum `gap` of what
    the learner lost above the mix loss, are both multiplied by `discount` in each round. No
    expert falls hopelessly behind, and a gap that an upheaval has left fades faster. An expert
    that `prior` does not name has the prior 1. The `favourite` has all the weight for as long as
    it leads and there is no gap.
    """

    state = ("names", "table", "gap")

    def __init__(
        self,
        discount: float = 0.98,
        prior: Mapping[str, float] | None = None,
        favourite: str | None = None,
    ) -> None:
        super().__init__()
        self.discount, self.gap = check.as_positive(discount, "discount"), 0.0
        if self.discount > 1:
            raise InputError(f"discount must be at most 1, not {discount}")
        self.prior = {k: check.as_positive(v, f"prior[{k!r}]") for k, v in (prior or {}).items()}
        self.favourite = favourite
        self.settings = {"discount": self.discount, "prior": self.prior, "favourite": favourite}

    def _odds(self, names: Sequence[str], regrets: Floats) -> Floats:
        """With no gap yet, this is follow-the-leader."""
        behind = regrets.max() - regrets
        close = behind < 300 * self.gap
        exponents = np.divide(-2 * behind, self.gap, where=close, out=np.zeros(len(names)))
        prior = [self.prior.get(name, 1.0) for name in names]
        return np.exp(exponents) * (close | (behind == 0)) * prior

    def weights(self, names: Sequence[str]) -> Floats:
        odds = self._odds(names, self.read(names)[0])
        favoured = odds * [name == self.favourite for name in names]
        if self.gap == 0 and favoured.any():
            odds = favoured
        return odds / odds.sum()

    def update(self, names: Sequence[str], losses: Floats, loss: float) -> None:
        before, weights = self.read(names)[0], self.weights(names)
        after = before + (loss - np.asarray(losses))
        growth = self._odds(names, after).sum() / self._odds(names, before).sum()
        above_mix_loss = after.max() - before.max() + self.gap / 2 * math.log(growth)
        gap = self.gap + max(float(above_mix_loss), 0.0)
        most_behind = max(_GAPS_BEHIND * gap, _ROUNDS_BEHIND * np.ptp(losses))
        self.write(names, np.maximum(after, after.max() - most_behind))
        deviation = math.sqrt(weights @ (losses - weights @ losses) ** 2)
        gap = min(gap, max(_FASTEST_FADING * gap, _STALE_GAP * deviation))
        self.table, self.gap = self.discount * self.table, self.discount * gap

    def __repr__(self) -> str:
        return f"AdaHedge(discount={self.discount:g})"


def published_weighting(
    weighting: str | Weighting, episodes: int, rates: int, eta: float | None, loss_range: float
) -> Weighting:
    """The rule that the arguments of `MetaCURL.published` ask for."""
    loss_range = check.as_positive(loss_range, "loss_range")
    if weighting == "ewa":
        tuned = math.sqrt(8 * math.log(episodes * rates) / episodes) / loss_range
        return SleepingEWA(tuned if eta is None else eta)
    if eta is not None:
        raise InputError("eta is the rate of weighting='ewa', and no other weighting uses it")
    if weighting == "adaptive":
        return AdaNormalHedge(loss_range)
    if isinstance(weighting, str):
        raise InputError(f"weighting must be 'ewa', 'adaptive' or a part, not {weighting!r}")
    return weighting
