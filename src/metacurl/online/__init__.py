"""Learners that plan each episode, and the parts that they are made of."""

from metacurl.online.checker import check_learner
from metacurl.online.estimators import NoiseEstimator, PooledEstimator
from metacurl.online.greedy import MirrorLearner
from metacurl.online.kernel import KernelEstimator
from metacurl.online.learner import GreedyMDCURL, MetaCURL
from metacurl.online.mixture import Round
from metacurl.online.parts import BaseLearner, Estimator, Experts, Feedback, Request, Weighting
from metacurl.online.planners import ForecastPlanner, Planners
from metacurl.online.restarts import Restarts
from metacurl.online.saving import load
from metacurl.online.state import ArrayState
from metacurl.online.tracker import NoiseTracker
from metacurl.online.weighting import AdaHedge, AdaNormalHedge, ExpertTable, SleepingEWA

__all__ = [
    "AdaHedge",
    "AdaNormalHedge",
    "ArrayState",
    "BaseLearner",
    "Estimator",
    "ExpertTable",
    "Experts",
    "Feedback",
    "ForecastPlanner",
    "GreedyMDCURL",
    "KernelEstimator",
    "MetaCURL",
    "MirrorLearner",
    "NoiseEstimator",
    "NoiseTracker",
    "Planners",
    "PooledEstimator",
    "Request",
    "Restarts",
    "Round",
    "SleepingEWA",
    "Weighting",
    "check_learner",
    "load",
]
