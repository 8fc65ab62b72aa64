"""The report of a study."""

import os
from pathlib import Path

import pandas as pd

from metacurl.csv_output import write_csv
from metacurl.report.page import Chart, Section, Table, number, render
from metacurl.report.plots import plot_expert_weights, plot_occupancy, plot_regret
from metacurl.study import SCENARIOS, Study
from metacurl.study.tuning import RATES, WINDOWS
from metacurl.words import counted
from metacurl.writing import write_text

_MOST_IN_DETAIL = 3  # a study of more scenarios shows only their regret
_WINDOWS = f"{len(WINDOWS)} windows for each seed, in hindsight"
_MEANINGS = {
    "metacurl": "the default learner, with nothing tuned.",
    "published": "Algorithm 1 of the paper, with its constants, on geometric intervals.",
    "published-adaptive": "the published learner, with a weighting that adapts to the interval.",
    "published-all": "Algorithm 1 of the paper, with experts born at every episode.",
    "greedy": f"Greedy MD-CURL, at the best of {len(RATES)} rates and {_WINDOWS}.",
    "replan": f"solves the last objective, on the best of {_WINDOWS}.",
    "oracle": "Greedy MD-CURL, restarted at the true changes of the noise, at its best rate.",
    "replan+forecast": f"solves the forecast, on the best of {_WINDOWS}.",
}


def write_study(study: Study, folder: str | os.PathLike[str]) -> None:
    """Write `regret.csv`, `totals.csv` and `report.html`."""
    write_csv(study.to_frame(), Path(folder) / "regret.csv")
    write_csv(study.totals(), Path(folder) / "totals.csv")
    write_text(study_page(study), Path(folder) / "report.html")


def study_headline(study: Study) -> str:
    """The result in a sentence."""
    means = study.summary()
    span = f"over {counted(study.episodes - study.warm_up, 'episode')}"
    if len(study.scenarios) > 1:
        if len(study.learners) == 1:
            mean = f"a mean regret of {number(means.to_numpy().mean())}"
            return f"{study.learners[0]} had {mean} {span}, on {len(means)} scenarios."
        wins = means.eq(means.min(axis=1), axis=0).sum().sort_values(ascending=False, kind="stable")
        runner_up = f", and {wins.index[1]} on {wins.iloc[1]}" if wins.iloc[1] else ""
        return (
            f"{wins.index[0]} had the least regret {span} on {wins.iloc[0]} of "
            f"{len(means)} scenarios{runner_up}."
        )
    ranked = means.iloc[0].sort_values(kind="stable")
    opening, best = f"On {study.scenarios[0]}, {ranked.index[0]}", number(ranked.iloc[0])
    if len(ranked) == 1:
        return f"{opening} had a regret of {best} {span}."
    if number(ranked.iloc[1]) == best:
        return f"{opening} and {ranked.index[1]} tied for the least regret {span}, at {best}."
    return (
        f"{opening} had the least regret {span}: {best}, against "
        f"{number(ranked.iloc[1])} for {ranked.index[1]}, the next best."
    )


def study_page(study: Study) -> str:
    """`report.html` for a study."""
    totals = study.totals()
    sections = [_overview(study, totals)]
    if len(study.scenarios) <= _MOST_IN_DETAIL:
        sections += [Section(name, charts=_charts(study, name)) for name in study.scenarios]
    else:
        charts = [Chart(name, "", plot_regret(study, scenario=name)) for name in study.scenarios]
        sections.append(Section("Regret over time", [_band(study)], charts=charts))
    sections += [_change(totals), _learners(study)]
    title = f"Study of {counted(len(study.learners), 'learner')}, {counted(study.seeds, 'seed')}"
    return render(title, study_headline(study), sections)


def _band(study: Study) -> str:
    if study.seeds == 1:
        return "One seed, so differences between learners may be chance."
    return f"Lines are means of {study.seeds} seeds; bands run from the lowest to the highest."


def _overview(study: Study, totals: pd.DataFrame) -> Section:
    text = (
        "Regret is a learner's loss, less that of the best policy for each episode, both under "
        "the true noise law. Lower is better. Every learner meets the same noise."
    )
    if study.warm_up:
        text += f" Warm-up, which is left out: {counted(study.warm_up, 'episode')}."
    if any(name in SCENARIOS for name in study.scenarios):
        text += " The built-in scenarios are simulated, and each seed is a random variant."
    if len(study.scenarios) == 1:
        spread = totals.groupby("learner")["regret"].agg(["mean", "min", "max"]).sort_values("mean")
        headers = ["learner", "regret"]
        if study.seeds > 1:
            headers += ["lowest seed", "highest seed"]
        rows = [[name, *map(number, row)][: len(headers)] for name, row in spread.iterrows()]
        bold = {(0, 0), (0, 1)}
    else:
        means = study.summary()
        headers = ["scenario", *means.columns]
        rows = [[name, *map(number, row)] for name, row in means.iterrows()]
        bold = set(enumerate((means.to_numpy().argmin(axis=1) + 1).tolist()))
    caption = (
        "Mean regret over the seeds, with the least in bold. The optima are certified: no figure "
        f"is too low by more than {number(totals['optimum_gap'].max(), 2)}."
    )
    return Section("Regret", [text], [Table(headers, rows, caption, bold=bold)])


def _charts(study: Study, scenario: str) -> list[Chart]:
    charts = [Chart("Regret over time", _band(study), plot_regret(study, scenario=scenario))]
    trial = next(each for each in study.trials if each.scenario == scenario)
    if trial.grid is not None:
        outcomes = {"optimum": trial.optimum, **trial.outcomes}
        visits = {name: own.visits for name, own in outcomes.items() if own.visits is not None}
        caption = "Averaged over the steps of the last episode of seed 0. Walls are grey."
        charts.append(
            Chart("Where the population goes", caption, plot_occupancy(visits, trial.grid))
        )
    for name, own in trial.outcomes.items():
        if own.weights.shape[1] > 1:
            caption = "The share of each expert in the policy that was played, on seed 0."
            charts.append(Chart(f"Whom {name} trusted", caption, plot_expert_weights(own.weights)))
    return charts


def _change(totals: pd.DataFrame) -> Section:
    columns = ["samples", "kernel_variation", "kernel_switches", "policy_variation"]
    means = totals.groupby("scenario", sort=False)[columns].mean()
    headers = ["scenario", "samples a step", *(name.replace("_", " ") for name in columns[1:])]
    rows = [[name, *map(number, row)] for name, row in means.iterrows()]
    caption = (
        "Means over the seeds. The last three are the measures in the paper's regret bound, and "
        "are 1 when nothing changes."
    )
    return Section("How much the world changes", tables=[Table(headers, rows, caption)])


def _learners(study: Study) -> Section:
    terms = {}
    for name in study.learners:
        base, *hints = name.split("+")
        told = f" It is told each episode's {' and '.join(hints)}." if hints else ""
        terms[name] = _MEANINGS.get(name) or _MEANINGS.get(base, "your own learner.") + told
    return Section("The learners", terms=terms)
