"""Tracking a noise law that changes over steps, over episodes and with a context."""

import numpy as np
from numpy.typing import ArrayLike

from metacurl.errors import InputError
from metacurl.model import validation as check
from metacurl.model.validation import Floats
from metacurl.online.labels import MOST_LABELS, as_label
from metacurl.online.state import Arrays, ArrayState
from metacurl.online.weighting import softmax

STARTS, NEWEST = 10, 3
WIDTHS = (0.0, 0.7, 1.5, 3.0, 6.0, np.inf)
MEMORIES = np.array([0.0, 0.6, 0.85])
SHRINKAGE = (3.0, 30.0)
SHARE = 0.005


class NoiseTracker(ArrayState):
    """Predicts the law [steps, outcomes] of the coming episode from the counts of past ones."""

    state = ("episode", "labels", "counts", "recent", "exposure", "weights")

    def __init__(self, steps: int, outcomes: int) -> None:
        self.shape = check.as_size(steps, "steps"), check.as_size(outcomes, "outcomes")
        distance = abs(np.arange(steps)[:, None] - np.arange(steps))
        self._pooling = np.array([np.exp(-0.5 * (distance / max(w, 1e-3)) ** 2) for w in WIDTHS])
        self.episode, self.labels = 0, [""]
        self.counts = np.zeros((1, 1, steps, outcomes))
        self.recent = np.zeros((1, len(MEMORIES), outcomes))
        self.exposure = np.zeros((1, len(MEMORIES), 1, steps))
        self.weights = np.ones((1, 1 + len(SHRINKAGE), len(WIDTHS), 1 + len(MEMORIES)))
        self.weights /= self.weights.sum()
        self._cache: dict[str, tuple[Floats, ...]] = {}

    def _predict(self, label: str) -> tuple[Floats, ...]:
        if label in self._cache:
            return self._cache[label]
        pooled = self.counts.sum(axis=1)
        overall = _unit(pooled.sum(axis=1) + 0.1 / self.shape[1])
        profile = _unit(self._pooling @ pooled[:, None] + 0.5 * overall[:, None, None])
        own = np.zeros(1)
        if len(self.labels) > 1 and label in self.labels:
            own = self._pooling @ self.counts[:, None, self.labels.index(label)]
        profiles = np.stack([profile] + [_unit(own + k * profile) for k in SHRINKAGE], axis=1)
        plain = self.exposure.sum(axis=2) @ _unit(pooled)
        samples = self.counts.sum(axis=-1)[:, None] + 1e-300
        starts, outcomes = len(pooled), self.shape[1]
        shares = (self.exposure / samples).reshape(starts, len(MEMORIES), -1)
        labelled = shares @ self.counts.reshape(starts, -1, outcomes)
        expected = np.stack([plain] + [labelled] * len(SHRINKAGE), axis=1)
        levels = (self.recent[:, None] + 2.0) / (expected + 2.0)
        levels = np.concatenate((np.ones_like(levels[:, :, :1]), levels), axis=2)[:, :, None]
        totals = profiles @ levels.swapaxes(-1, -2)
        law = (profiles * ((self.weights[..., None, :] / totals) @ levels)).sum(axis=(0, 1, 2))
        self._cache = {label: (_unit(law), profiles, levels, totals)}
        return self._cache[label]

    def law(self, context: str | None = None) -> Floats:
        return self._predict(as_label(context) or "")[0].copy()

    def update(self, counts: ArrayLike, context: str | None = None) -> None:
        label, seen = as_label(context) or "", check.as_nonnegative(counts, "counts")
        check.require_shape(seen, "counts", NE=self.shape)
        if not seen.any():
            return
        law, profiles, levels, totals = self._predict(label)
        cells, samples = np.nonzero(seen), seen.sum(axis=1)
        fit = (np.log(profiles[..., *cells]) @ seen[cells])[..., None]
        fit = fit + np.log(levels) @ seen.sum(axis=0) - samples @ np.log(totals)
        weights = softmax(np.log(self.weights + 1e-300) + fit)
        weights = (1 - SHARE) * weights + SHARE * weights.mean(axis=(1, 2, 3), keepdims=True)
        if label not in self.labels and len(self.labels) == MOST_LABELS:
            label = ""
        if label not in self.labels:
            self.labels = [*self.labels, label]
            self.counts = np.pad(self.counts, ((0, 0), (0, 1), (0, 0), (0, 0)))
            self.exposure = np.pad(self.exposure, ((0, 0), (0, 0), (0, 1), (0, 0)))
        self.episode += 1
        keep = np.arange(len(weights))
        if len(keep) == STARTS:
            keep = np.delete(keep, weights[: 1 - NEWEST].sum(axis=(1, 2, 3)).argmin())
        newborn = weights.sum(axis=0) / (self.episode + 1)
        self.weights = np.concatenate((weights[keep], [newborn]))
        self.weights /= self.weights.sum()
        self.counts, self.recent, self.exposure = (
            np.concatenate((a[keep], np.zeros_like(a[:1])))
            for a in (self.counts, self.recent, self.exposure)
        )
        self.counts[-1, 0] = law * np.minimum(0.25 * samples, 1.0)[:, None] * (self.episode > 1)
        index = self.labels.index(label)
        self.counts[:, index] += seen
        self.recent = self.recent * MEMORIES[:, None] + seen.sum(axis=0)
        self.exposure *= MEMORIES[:, None, None]
        self.exposure[:, :, index] += samples
        self._cache = {}

    def restore(self, arrays: Arrays) -> None:
        if (
            any(name not in arrays for name in self.state)
            or arrays["counts"].shape[2:] != self.shape
        ):
            raise InputError(f"these arrays are not the state of a {self!r}")
        super().restore(arrays)
        self._cache = {}

    def __repr__(self) -> str:
        return "NoiseTracker(steps={}, outcomes={})".format(*self.shape)


def _unit(counts: Floats) -> Floats:
    return counts / (counts.sum(axis=-1, keepdims=True) + 1e-300)
