"""Fleets of real devices: from users' files to a backtest and a daily plan."""

from metacurl.fleet.backtesting import backtest
from metacurl.fleet.fleet import Fleet
from metacurl.fleet.live import Observed, observe, plan
from metacurl.fleet.plans import DayPlan
from metacurl.fleet.results import Backtest
from metacurl.fleet.samples import init

__all__ = ["Backtest", "DayPlan", "Fleet", "Observed", "backtest", "init", "observe", "plan"]
