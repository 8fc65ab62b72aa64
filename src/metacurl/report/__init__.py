"""Figures and pages."""

from metacurl.report.fleets import fleet_page
from metacurl.report.plots import plot_expert_weights, plot_gap, plot_occupancy, plot_regret
from metacurl.report.studies import study_headline, study_page, write_study

__all__ = [
    "fleet_page",
    "plot_expert_weights",
    "plot_gap",
    "plot_occupancy",
    "plot_regret",
    "study_headline",
    "study_page",
    "write_study",
]
