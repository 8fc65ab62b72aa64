"""Many outcomes as a few bins, and the shares of the outcomes within each bin."""

import numpy as np

from metacurl.model.validation import Floats, Ints
from metacurl.online.state import ArrayState

MOST_BINS = 8
_MEMORIES = np.array([0.7, 0.93, 0.99])
_LABEL_MEMORY = 0.95  # for each episode that has the label
_WIDTHS = np.array([0.3, 1.5, 5.0])  # in steps
_EM_ROUNDS = 10
_LOPSIDED = 2.0  # times its due, in the fullest bin


class Bins(ArrayState):
    """Runs of neighbouring outcomes that are about equally likely. A dominant one stands alone.

    Within a bin the law is a mixture of counts that fade at several speeds, pooled over several
    widths of steps, from all episodes and from those of the label. Expectation-maximisation on
    each new episode finds the mixture. With few outcomes, each has a bin and there is no work.
    """

    state = ("starts", "counts", "weights")

    def __init__(self, steps: int, outcomes: int) -> None:
        self.size, self.outcomes = min(outcomes, MOST_BINS), outcomes
        self.starts = np.arange(self.size) * outcomes // self.size
        self.shared = outcomes > self.size
        distance = np.subtract.outer(np.arange(steps), np.arange(steps)) / _WIDTHS[:, None, None]
        self._pooling = np.exp(-0.5 * np.minimum(distance**2, 60))
        self.counts = np.zeros((len(_MEMORIES) * self.shared, steps, outcomes))  # then by label
        candidates = (len(_MEMORIES) + 1) * len(_WIDTHS) + 1
        self.weights = np.full(candidates, 1 / candidates)

    @property
    def _bin_of(self) -> Ints:
        return np.searchsorted(self.starts, np.arange(self.outcomes), side="right") - 1

    def totals(self, counts: Floats) -> Floats:
        return np.add.reduceat(counts, self.starts, axis=-1)

    def _within(self, counts: Floats) -> Floats:
        return counts / self.totals(counts)[..., self._bin_of]

    def _overall(self, memory: int = len(_MEMORIES) - 1) -> Floats:
        """All steps' counts, and a trace for every outcome that is a tenth of a sample in all."""
        return self.counts[memory].sum(axis=0) + 0.1 / self.outcomes

    def _candidates(self, label: int | None) -> tuple[Floats, Floats, Floats]:
        """Counts [sets, N, E], the law to shrink to, and each candidate's samples in each bin."""
        own = len(_MEMORIES) - 1 if label is None else len(_MEMORIES) + label
        sets = self.counts[[*range(len(_MEMORIES)), own]]
        return sets, self._within(self._overall()), self._pooling @ self.totals(sets)[:, None] + 1

    def spread(self, law: Floats, label: int | None) -> Floats:
        """A law over bins [N, K] as one over outcomes [N, E]."""
        if not self.shared:
            return law
        sets, overall, samples = self._candidates(label)
        shares = self.weights[:-1].reshape(*samples.shape[:2], 1, 1) * law / samples
        result = (shares.sum(axis=(0, 1)) + self.weights[-1] * law)[:, self._bin_of] * overall
        for index, counts in enumerate(np.split(sets, self.starts[1:], axis=2)):
            pooling = np.einsum("swn,wnm->snm", shares[..., index], self._pooling)
            result[:, self._bin_of == index] += (pooling @ counts).sum(axis=0)
        return result

    def reset_label(self, label: int) -> None:
        if self.shared:
            place = len(_MEMORIES) + label
            blank = np.zeros_like(self.counts[:1])
            self.counts = np.concatenate((self.counts[:place], blank, self.counts[place + 1 :]))

    def update(self, counts: Floats, label: int | None, episode: int) -> None:
        if not self.shared:
            return
        self._reweigh(counts, label, max(1 / episode, 0.1))
        tallies = self.counts.copy()
        for place, memory in enumerate(_MEMORIES):
            tallies[place] = memory * tallies[place] + counts
        if label is not None:
            tallies[len(_MEMORIES) + label] = (
                _LABEL_MEMORY * tallies[len(_MEMORIES) + label] + counts
            )
        self.counts = tallies

    def _reweigh(self, counts: Floats, label: int | None, share: float) -> None:
        has_company = np.diff(self.starts, append=self.outcomes) > 1
        step, outcome = np.nonzero(counts * has_company[self._bin_of])
        if not step.size:
            return
        sets, overall, samples = self._candidates(label)
        seen, column = np.unique(outcome, return_inverse=True)
        pooled = (self._pooling @ sets[:, None, :, seen])[..., step, column] + overall[outcome]
        chances = (pooled / samples[..., step, self._bin_of[outcome]]).reshape(-1, len(step))
        chances = np.vstack((chances, overall[outcome]))
        weights, frequencies = self.weights, counts[step, outcome] / counts[step, outcome].sum()
        for _ in range(_EM_ROUNDS):
            weights = weights * (chances @ (frequencies / (weights @ chances)))
        weights = (1 - share) * self.weights + share * weights + 1e-4
        self.weights = weights / weights.sum()

    def redraw(self) -> Floats | None:
        """Move the bins if they no longer fit, and return each old one's share in each new one."""
        if not self.shared:
            return None
        recent = mass = self._overall(memory=1)
        for _ in range(30):  # so that no outcome is worth more than one bin
            mass = np.minimum(mass, mass.sum() / self.size)
        if self.totals(mass).max() < _LOPSIDED * mass.sum() / self.size:
            return None
        old, within = self._bin_of, self._within(recent)
        middles, order = (mass.cumsum() - mass / 2) / mass.sum(), np.arange(self.size)
        lead = np.maximum.accumulate(np.searchsorted(middles, order / self.size) - order)
        self.starts = order + np.minimum(lead, self.outcomes - self.size)  # none is empty
        shares = np.zeros((self.size, self.size))
        np.add.at(shares, (old, self._bin_of), within)
        return shares
