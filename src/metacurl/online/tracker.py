"""Tracking a noise law that changes over steps, over episodes and with a context."""

import numpy as np
from numpy.typing import ArrayLike

from metacurl.errors import InputError
from metacurl.model import validation as check
from metacurl.model.validation import Floats
from metacurl.online import upgrades
from metacurl.online.bins import Bins
from metacurl.online.filters import Directions, FilterBank
from metacurl.online.labels import Labels, as_label
from metacurl.online.revision import Revision
from metacurl.online.state import Arrays, ArrayState

_MEMORY = 0.96  # of the overall frequencies and the sample sizes
_PATTERN_MEMORY = 0.99
_LEAST_KEPT = 0.3  # of each chance, when it is revised
_ECHO = 0.7  # of the departures with which a new one is compared
_MOST_WEIGHT = 1.5  # of a row with more samples than usual; at 2, a quick filter would not settle


class NoiseTracker(ArrayState):
    """Predicts the law [steps, outcomes] of the coming episode from the counts of past ones.

    It finds for itself how far to pool over steps and over episodes, when the law has jumped,
    how it is drifting, and what a context label changes. Its time and memory are bounded.

    >>> tracker = NoiseTracker(steps=2, outcomes=2)
    >>> tracker.update([[990, 10], [990, 10]])
    >>> tracker.law().round(3).tolist()
    [[0.99, 0.01], [0.99, 0.01]]
    """

    state = (
        "episode", "totals", "samples", "echo", "persistence", "labels", "bins", "bank", "revision",
    )  # fmt: skip

    def __init__(self, steps: int, outcomes: int) -> None:
        self.shape = check.as_size(steps, "steps"), check.as_size(outcomes, "outcomes")
        self.episode, self.labels, self.bins = 0, Labels(), Bins(steps, outcomes)
        columns = self.bins.size
        self.bank, self.revision = FilterBank(steps, columns), Revision(steps, columns)
        self.totals, self.samples = np.zeros(columns), np.zeros(steps)  # both fade
        self.echo, self.persistence = np.zeros((steps, columns)), np.zeros((columns, columns))
        self._laws: dict[int | None, Floats] = {}  # over bins, until the next update

    def law(self, context: str | None = None) -> Floats:
        """[steps, outcomes]. No outcome has the chance 0. An unknown label counts as none."""
        label = self.labels.place(as_label(context))
        if not self.episode:
            return np.full(self.shape, 1 / self.shape[1])
        law = self._filtered(label)
        revised = law + self.revision.change(law, self._filtered(None))
        return self.bins.spread(_unit(np.maximum(revised, _LEAST_KEPT * law)), label)

    def _overall(self) -> Floats:
        return _unit(self.totals + 0.1 / len(self.totals))

    def _filtered(self, label: int | None) -> Floats:
        if label not in self._laws:
            floor = np.outer(0.3 / (self.samples + 3), self._overall())
            predicted = self.bank.predict(label, self._directions())
            self._laws[label] = _unit(np.maximum(predicted, floor))
        return self._laws[label]

    def _directions(self) -> Directions:
        """The pattern over outcomes in which departures persist most, such as calm against busy."""
        overall = self._overall()
        scale = np.sqrt(overall + 0.5 / len(overall))
        matrix = self.persistence / np.outer(scale, scale)
        # No law can move along `scale`, since its sum is fixed.
        matrix -= (1 + abs(matrix).sum()) * np.outer(scale, scale)
        return Directions(np.linalg.eigh(matrix)[1][:, -1] * scale, scale)

    def update(self, counts: ArrayLike, context: str | None = None) -> None:
        """Learn from an episode's counts [steps, outcomes]. They may be fractions, or all 0."""
        name, seen = as_label(context), check.as_nonnegative(counts, "counts")
        check.require_shape(seen, "counts", NE=self.shape)
        check.refuse_where(seen > 1e100, seen, "counts", "is {}, which is too large")
        if seen.sum() < 1e-100 or self.shape[1] == 1:
            return
        self.episode += 1
        label = None if name is None else self._visit(name)
        self.bins.update(seen, label, self.episode)
        if (shares := self.bins.redraw()) is not None:
            self._recombine(shares)
        self._filter(self.bins.totals(seen), label)
        self._laws = {}

    def _visit(self, name: str) -> int:
        is_new, label = self.labels.place(name) is None, self.labels.visit(name)
        if is_new:
            self.bank.reset_effect(label)
            self.bins.reset_label(label)
            self._laws = {}
        return label

    def _recombine(self, shares: Floats) -> None:
        self.bank.recombine(shares)
        self.revision.recombine(shares)
        self.totals, self.echo = self.totals @ shares, self.echo @ shares
        self.persistence, self._laws = shares.T @ self.persistence @ shares, {}

    def _filter(self, counts: Floats, label: int | None) -> None:
        # The directions come from earlier episodes only: this one's noise must not choose them.
        directions, samples = self._directions(), counts.sum(axis=1)
        if self.episode == 1:
            self.bank.begin_at(_unit(counts.sum(axis=0)))
        law, level = self._filtered(label), self._filtered(None)
        self.totals = _MEMORY * self.totals + counts.sum(axis=0)
        self.samples = _MEMORY * self.samples + samples
        usual = self.samples * (1 - _MEMORY) / (1 - _MEMORY**self.episode)

        # A row with fewer samples than usual stays nearer to the prediction.
        worth = 1 / np.maximum(np.maximum(usual, samples / _MOST_WEIGHT), 1e-100)
        table = law + worth[:, None] * (counts - samples[:, None] * law)
        # A rare outcome is taken to be as noisy as if it came once in a few episodes.
        cautious = _unit(0.9 * law + 0.1 * self._overall() + 0.3 / max(samples.sum(), 1))
        noise = (samples * worth * worth) @ _variances(cautious, directions) / len(samples)
        self.bank.update(table, label, directions, np.maximum(noise, 1e-30))
        if self.episode > 1:  # the first had no prediction
            self.revision.update(law, level, table)

        departure = self.bank.slow_waves(table - self._overall())
        agreement = departure.T @ self.echo
        self.persistence = _PATTERN_MEMORY * self.persistence + agreement + agreement.T
        self.echo = _ECHO * self.echo + departure

    def restore(self, arrays: Arrays) -> None:
        new_revision = Revision(self.shape[0], self.bins.size).export()
        arrays = upgrades.tracker_state(arrays, new_revision)
        whole = arrays.keys() >= self.export().keys()
        if not whole or arrays["bins/counts"].shape[1:] != self.shape:
            raise InputError(f"these arrays are not the state of a {self!r}")
        super().restore(arrays)
        self._laws = {}

    def __repr__(self) -> str:
        return "NoiseTracker(steps={}, outcomes={})".format(*self.shape)


def _unit(counts: Floats) -> Floats:
    return counts / counts.sum(axis=-1, keepdims=True)


def _variances(law: Floats, directions: Directions) -> Floats:
    """[steps, 2]: the variance of one sample along the pattern, and in each other direction."""
    reading = directions.along(np.eye(law.shape[1]))
    leading = law @ reading**2 - (law @ reading) ** 2
    rest = (law * (1 - law)) @ directions.scale**-2 - leading
    others = law.shape[1] - 2
    return np.column_stack((leading, rest / others if others else leading))
