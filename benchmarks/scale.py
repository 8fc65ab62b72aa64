"""Large simulated problems, each in a process of its own, with its peak memory."""

import sys
import tempfile
from pathlib import Path

import measure
import problems

import metacurl as mc
from metacurl.csv_output import write_csv
from metacurl.fleet import init
from metacurl.fleet.samples import simulate


def entropy_and_cost(states: int) -> tuple[mc.MDP, mc.objectives.Objective]:
    model = problems.random_sparse(states, 50)
    return model.mdp(), mc.objectives.NegativeEntropy() + mc.objectives.Linear(model.cost)


def large_solve(states: int) -> list[object]:
    taken, memory = measure.process(__file__, states)
    mdp, objective = entropy_and_cost(states)
    iteration = measure.seconds(
        lambda: mc.offline.improve(mdp, objective, iterations=12, tolerance=0)
    )
    job = f"`solve` to 1e-3, {states:,} states ({measure.shown(iteration / 12)} an iteration)"
    return [job, measure.shown(taken), f"{memory:.2f} GiB"]


def large_fleet(job: str, cars: int, days: int, *command: str) -> list[object]:
    with tempfile.TemporaryDirectory() as name:
        folder, start = Path(name), "2024-01-01"
        fleet = init("ev", folder)
        fleet.write_text(fleet.read_text().replace("period =", "# period ="))
        write_csv(simulate.sessions(start, days, cars), folder / "sessions.csv")
        write_csv(simulate.prices(start, days + 3), folder / "prices.csv")
        taken, memory = measure.process("-m", "metacurl", *command, fleet, "--out", folder / "out")
    return [job, measure.shown(taken), f"{memory:.2f} GiB"]


def run() -> str:
    rows = [large_solve(10_000), large_solve(100_000)]
    rows.append(large_fleet("`backtest`, a year of 10,000 cars", 10_000, 366, "backtest"))
    rows.append(
        large_fleet(
            "`plan`, 100,000 cars, 60 days of history", 100_000, 60, "plan", "--day", "2024-03-01"
        )
    )
    return measure.table(["Job, start-up included", "Time", "Peak memory"], rows)


if __name__ == "__main__":
    mc.solve(*entropy_and_cost(int(sys.argv[1])), tolerance=1e-3)
