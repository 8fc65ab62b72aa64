"""A Bayesian mixture of Kalman filters for a table [steps, K] that drifts and sometimes jumps."""

from typing import NamedTuple

import numpy as np

from metacurl.model.validation import Floats
from metacurl.online import hypotheses as assume
from metacurl.online.state import Arrays, ArrayState
from metacurl.online.weighting import softmax

STARTS = 6  # times of the last jump that are kept
PROTECTED = 2  # the newest of them are not dropped before they have had a chance
BAND_EDGES = (1, 3, 6, 10, 15)  # in half waves per episode
LEVEL, SLOPE, FIRST_EFFECT = 0, 1, 2  # a filter's state
_UNKNOWN = 1e4


class Directions(NamedTuple):
    """Splits a row of K numbers into its part along one pattern, and the rest."""

    pattern: Floats
    scale: Floats  # of each column; pattern / scale has length 1

    def along(self, rows: Floats) -> Floats:
        return rows @ (self.pattern / self.scale**2)

    def leading(self, rows: Floats) -> Floats:
        return self.along(rows)[..., None] * self.pattern


class FilterBank(ArrayState):
    """Each cosine wave over the steps has a level, a fading slope, and an effect for each label.

    Waves fall into bands, and columns into two directions. Each such group weighs the filters of
    `Hypotheses` for itself, so a smooth profile is pooled over steps and a rough one is not.
    Only the time of the last jump, called the start, is common to all groups.
    """

    state = ("means", "covariances", "weights", "start_weights")

    def __init__(self, steps: int, columns: int) -> None:
        waves = np.cos(np.pi * np.arange(steps)[:, None] * (np.arange(steps) + 0.5) / steps)
        self._waves = waves / np.linalg.norm(waves, axis=1, keepdims=True)
        self._band = np.searchsorted(BAND_EDGES, np.arange(steps), side="right")
        self._in_band = np.eye(self._band[-1] + 1)[:, self._band]
        self._assumed = assumed = assume.Hypotheses(len(self._in_band), labelled=False)
        # [wave, start, filter, state, column] and [band, direction, start, filter, state, state]
        self.means = np.zeros((steps, 1, len(assumed.jump), 2, columns))
        self.covariances = np.zeros((len(self._in_band), 2, 1, len(assumed.jump), 2, 2))
        self.covariances[..., LEVEL, LEVEL] = assumed.jump
        self.covariances[0, ..., LEVEL, LEVEL] = _UNKNOWN
        self.covariances[..., SLOPE, SLOPE] = assumed.slope
        self.weights = assumed.prior.repeat(2, axis=1)  # given the world and the start
        self.start_weights = np.full((2, 1), 0.5)  # [world, start]

    def begin_at(self, row: Floats) -> None:
        """Centre the prior on this row, at every step."""
        self.means = np.zeros_like(self.means)
        self.means[0, :, :, LEVEL] = row * np.sqrt(len(self._waves))

    def slow_waves(self, table: Floats) -> Floats:
        """A table's waves, with the fast ones, which are mostly noise, turned down."""
        return self._waves @ table / (1 + np.arange(len(table))[:, None] / 3)

    def recombine(self, shares: Floats) -> None:
        """Move to new columns, of which old column i gives shares[i, j] to new column j."""
        self.means = self.means @ shares

    def reset_effect(self, label: int) -> None:
        """Make room for a label's effect, or forget the one that had this place."""
        if self.means.shape[3] == FIRST_EFFECT:  # runs without labels never pay for these filters
            self._assumed = assume.Hypotheses(len(self._in_band), labelled=True)
            shares = self._assumed.effect_prior
            self.means = np.concatenate([self.means] * shares.shape[1], axis=2)
            self.covariances = np.concatenate([self.covariances] * shares.shape[1], axis=3)
            self.weights = np.kron(shares[:, None, None], self.weights)
            self.start_weights = np.tile(self.start_weights, (len(shares), 1)) / len(shares)
        place = FIRST_EFFECT + label
        room = (0, max(place + 1 - self.means.shape[3], 0))
        self.means = np.pad(self.means, [(0, 0)] * 3 + [room, (0, 0)])
        self.covariances = np.pad(self.covariances, [(0, 0)] * 4 + [room, room])
        self.means[..., place, :] = 0
        self.covariances[..., place] = self.covariances[..., place, :] = 0
        self.covariances[..., place, place] = self._assumed.effect

    def _posterior(self) -> Floats:
        """[band, direction, start, filter]"""
        return (self.weights.sum(axis=4) * self.start_weights[..., None]).sum(axis=2)

    def _average(self, means: Floats, weights: Floats, directions: Directions) -> Floats:
        """Of means [wave, start, filter, ..., K], each group under its own weights."""
        flat = weights.reshape(len(weights), 2, -1)[self._band]
        both = flat @ means.reshape(len(means), flat.shape[2], -1)
        leading, rest = both.swapaxes(0, 1).reshape(2, len(means), *means.shape[3:])
        return rest + directions.leading(leading - rest)

    def predict(self, label: int | None, directions: Directions) -> Floats:
        """The posterior mean of the coming table."""
        expected = _observed(self.means, label, axis=3)
        return self._waves.T @ self._average(expected, self._posterior(), directions)

    def update(
        self, table: Floats, label: int | None, directions: Directions, noise: Floats
    ) -> None:
        """Learn from a table whose rows sum to 1. `noise` is its variance in each direction."""
        errors = (self._waves @ table)[:, None, None] - _observed(self.means, label, axis=3)
        spread = _observed(self.covariances, label, axis=-1)
        variance = 1 + _observed(spread, label, axis=-1)
        self._reweigh(errors, variance, directions, noise)

        gains, leading = spread / variance[..., None], directions.leading(errors)
        parts = np.stack((leading, errors - leading), axis=-2)
        means = np.moveaxis(gains, 1, -1)[self._band] @ parts
        means += self.means
        covariances = self.covariances - gains[..., None] * spread[..., None, :]
        self.means, self.covariances = self._advanced(means, covariances)
        self._add_start(directions)

    def _reweigh(
        self, errors: Floats, variance: Floats, directions: Directions, noise: Floats
    ) -> None:
        """Bayes' rule, with each group's errors Gaussian of variance * noise * dispersion."""
        leading = directions.along(errors) ** 2
        rest = np.maximum(errors**2 @ directions.scale**-2 - leading, 0)
        squares = np.tensordot(self._in_band, np.stack((leading / noise[0], rest / noise[1]), 1), 1)
        sizes = np.outer(self._in_band.sum(axis=1), [1, errors.shape[-1] - 2])[..., None, None]
        dispersions = assume.DISPERSIONS[:, None]
        misfit = (squares / variance)[..., None, :] / dispersions
        misfit += (sizes * np.log(variance))[..., None, :] + sizes[..., None] * np.log(dispersions)
        fit = -0.5 * assume.TEMPERING * misfit[:, :, None]
        best = fit.max(axis=(4, 5), keepdims=True)
        # No product underflows: the best fit is 1, and forgetting keeps each weight off 0.
        weights = self.weights * np.exp(np.maximum(fit - best, -200))
        evidence = weights.sum(axis=(4, 5), keepdims=True)
        share = assume.FORGETTING
        self.weights = weights * ((1 - share) / evidence) + share * self._assumed.prior
        starts = np.log(self.start_weights) + (np.log(evidence) + best).sum(axis=(0, 1, 4, 5))
        starts = softmax(starts) + 1e-100
        self.start_weights = (1 - share) * starts + share * starts.mean(axis=0)

    def _advanced(self, means: Floats, covariances: Floats) -> tuple[Floats, Floats]:
        """Move the filters on by one episode, in place."""
        for array in (means, covariances, covariances.swapaxes(-1, -2)):
            array[..., LEVEL, :] += array[..., SLOPE, :]
            array[..., SLOPE, :] *= assume.SLOPE_MEMORY
        variances = np.einsum("...ii->...i", covariances)
        variances[..., SLOPE] += self._assumed.drift
        variances[..., FIRST_EFFECT:] += assume.EFFECT_DRIFT * self._assumed.effect[:, None]
        return means, covariances

    def _add_start(self, directions: Directions) -> None:
        """Add the hypothesis that a jump comes now, in place of the least likely older one."""
        keep = np.arange(self.start_weights.shape[1])
        if len(keep) == STARTS:
            keep = np.delete(keep, self.start_weights.sum(axis=0)[:-PROTECTED].argmin())
        means, covariances = self._jumped(directions)
        worlds = self.start_weights.sum(axis=1, keepdims=True)
        weights = np.einsum("ws,bdwsrf->bdwrf", self.start_weights / worlds, self.weights)
        by_jump = weights.reshape(len(weights), -1, len(assume.JUMPS))
        fresh = by_jump.sum(axis=2, keepdims=True) * self._assumed.jump_prior[:, None]
        weights = (by_jump + assume.FRESH_JUMP * (fresh - by_jump)).reshape(weights.shape)

        self.means = _with_start(self.means, keep, means, axis=1)
        self.covariances = _with_start(self.covariances, keep, covariances, axis=2)
        self.weights = _with_start(self.weights, keep, weights, axis=3)
        jumps = np.resize(assume.HAZARDS, len(worlds)) * worlds[:, 0]
        starts = _with_start(self.start_weights, keep, jumps, axis=1)
        self.start_weights = starts / starts.sum()

    def _jumped(self, directions: Directions) -> tuple[Floats, Floats]:
        """Filters that begin from the present posterior, less sure of it by their own jump."""
        assumed, posterior = self._assumed, self._posterior()
        means = np.empty_like(self.means[:, 0])
        covariances = np.empty_like(self.covariances[:, :, 0])
        for effect in np.unique(assumed.effect):  # filters that deny effects must inherit none
            alike = slice(*np.searchsorted(assumed.effect, [effect, np.nextafter(effect, np.inf)]))
            weights = posterior[..., alike] / posterior[..., alike].sum(axis=(2, 3), keepdims=True)
            means[:, alike] = self._average(self.means[:, :, alike], weights, directions)[:, None]
            mixed = np.einsum("bdsf,bdsfij->bdij", weights, self.covariances[:, :, :, alike])
            covariances[:, :, alike] = mixed[:, :, None]
        means[:, assumed.drift == 0, SLOPE] = 0
        covariances[..., SLOPE] = covariances[..., SLOPE, :] = 0
        variances = np.einsum("...ii->...i", covariances)
        variances[..., LEVEL] += assumed.jump
        variances[..., SLOPE] = assumed.slope
        variances[..., FIRST_EFFECT:] += np.minimum(assumed.jump, assumed.effect)[:, None]
        return means, covariances

    def restore(self, arrays: Arrays) -> None:
        super().restore(arrays)
        self._assumed = assume.Hypotheses(len(self._in_band), self.means.shape[3] > FIRST_EFFECT)


def _observed(states: Floats, label: int | None, axis: int) -> Floats:
    """What an episode shows of a state: the level, plus the effect of its label."""
    parts = np.moveaxis(states, axis, 0)
    return parts[LEVEL] if label is None else parts[LEVEL] + parts[FIRST_EFFECT + label]


def _with_start(array: Floats, keep: np.ndarray, newborn: Floats, axis: int) -> Floats:
    grown = array.take([*keep, 0], axis)
    np.moveaxis(grown, axis, 0)[-1] = newborn
    return grown
