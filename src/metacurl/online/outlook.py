"""Predicting how the objective will change, from how its gradient has changed."""

import numpy as np

from metacurl.model import Dynamics, sweeps
from metacurl.model.arithmetic import dot
from metacurl.model.layout import fill, outer
from metacurl.model.validation import Floats
from metacurl.objectives import Linear, Objective
from metacurl.online import upgrades
from metacurl.online.loss import Loss
from metacurl.online.state import Arrays, ArrayState

LAGS = 7
_AVERAGES = np.array([0.5, 0.8, 0.95, 0.99])  # their memories
_BIASES = np.array([0.0, 0.95])  # memories of the forecast's own errors
_KNOWN = LAGS + len(_AVERAGES) + 1
_FEATURES = _KNOWN + len(_BIASES)
_FIT_MEMORY, _ERROR_MEMORY = 0.98, 0.99
_LITTLE_SAY = 0.25
_NEWS = 4.0  # usual errors of a forecast; past that, it knows something that history does not


class Outlook(ArrayState):
    """Regresses the next gradient, at one fixed occupancy, on the gradients that are known.

    Those are the forecast's and its past errors, the last few, their moving averages, and the last
    with the same label. The prediction is a linear term to add to the forecast, or to the last
    objective. That is exact for changes of a linear cost or of a tracking target.
    """

    state = ("episode", "history", "biases", "moments", "forecast_errors")

    def __init__(self, dynamics: Dynamics) -> None:
        self._shape = dynamics.shape
        even = dynamics.with_noise(dynamics.law_from_counts(np.zeros(dynamics.outcomes)))
        self._reference = sweeps.forward(even, dynamics.uniform)
        self.episode, self.history = 0, np.zeros((_KNOWN - 1, self._reference.pairs.size))
        self.biases = np.zeros((len(_BIASES), self._reference.pairs.size))
        # A regression for each case: with a forecast or not, and under the last label or another.
        self.moments = np.zeros((2, 2, _FEATURES + 1, _FEATURES + 1))
        self.forecast_errors = np.zeros(2)  # fading sums of squares and of episodes

    def gradient(self, objective: Loss) -> Floats:
        """Less each step's mean, which no policy can change."""
        slope = fill(objective.cost(self._reference), self._shape)
        return (slope - slope.mean(axis=(1, 2), keepdims=True)).ravel()

    def _features(self, forecast: Floats | None, alike: Floats | None) -> Floats:
        """Differences, so that with no evidence the prediction is the forecast, or no change."""
        last = self.history[0]
        features = np.zeros((_FEATURES, len(last)))
        np.subtract(self.history[1:], last, out=features[2:_KNOWN])
        if forecast is not None:
            features[0], features[_KNOWN:] = last - forecast, self.biases
        if alike is not None:
            features[1] = alike - last
        return features

    def change(self, forecast: Floats | None, alike: Floats | None) -> Floats:
        """The coming gradient, less the forecast's or else the last.

        `alike` is the last gradient under the coming label, if that is not the last label.
        """
        return self._coefficients(forecast, alike) @ self._features(forecast, alike)

    def _coefficients(self, forecast: Floats | None, alike: Floats | None) -> Floats:
        moments = self.moments[_case(forecast, alike)]
        products, sizes = moments[1:, 1:], moments.diagonal()[1:]
        if not sizes.any():
            return np.zeros(_FEATURES)
        ridge = sizes * (1e-4 + 0.1 * 0.9**self.episode) + 1e-9 * sizes.sum()
        return np.linalg.solve(products + np.diag(ridge), moments[0, 1:])

    def doubts(self, forecast: Floats, alike: Floats | None) -> bool:
        """Whether the prediction leaves forecasts almost no say."""
        return bool(self._coefficients(forecast, alike)[0] > 1 - _LITTLE_SAY)

    def is_implausible(self, error: Floats) -> bool:
        """Whether this is far more than forecasts have erred."""
        squares, episodes = self.forecast_errors
        return bool(episodes * dot(error, error) > _NEWS**2 * squares)

    def is_news(self, forecast: Floats, alike: Floats | None) -> bool:
        """Whether no error explains how far a forecast is from both the last and the expected."""
        from_last = self.history[0] - forecast
        if not self.is_implausible(from_last):
            return False
        return self.is_implausible(from_last + self.change(None, alike))

    def shifted(self, objective: Objective, change: Floats) -> Objective:
        if not change.any():
            return objective
        return objective + Linear(outer(change.reshape(self._reference.pairs.shape)))

    def update(self, gradient: Floats, forecast: Floats | None, alike: Floats | None) -> None:
        self.episode += 1
        if forecast is not None:
            error = gradient - forecast
            latest = np.array([dot(error, error), 1.0])
            self.forecast_errors = _ERROR_MEMORY * self.forecast_errors + latest
        if self.episode == 1:
            self.history = np.tile(gradient, (len(self.history), 1))
            return
        self._fit(gradient - self.history[0], None, alike)
        if forecast is not None:
            self._fit(error, forecast, alike)
            shares = np.maximum(1 - _BIASES, 1 / self.forecast_errors[1])[:, None]
            self.biases = self.biases + shares * (error - self.biases)
        averages = self.history[LAGS:]
        shares = np.maximum(1 - _AVERAGES, 1 / self.episode)[:, None]
        averages = averages + shares * (gradient - averages)
        self.history = np.vstack((gradient, self.history[: LAGS - 1], averages))

    def _fit(self, target: Floats, forecast: Floats | None, alike: Floats | None) -> None:
        rows = np.vstack((target, self._features(forecast, alike)))
        products, case = rows @ rows.T, _case(forecast, alike)
        if products.any():  # every episode counts the same, so that one upheaval does not rule
            self.moments = self.moments.copy()
            self.moments[case] = _FIT_MEMORY * self.moments[case] + products / products.trace()

    def restore(self, arrays: Arrays) -> None:
        super().restore(upgrades.outlook_state(arrays, len(_BIASES)))


def _case(forecast: Floats | None, alike: Floats | None) -> tuple[int, int]:
    return int(forecast is not None), int(alike is not None)
