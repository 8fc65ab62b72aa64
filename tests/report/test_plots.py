import io
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

import metacurl as mc
from metacurl import report, study


@pytest.fixture(scope="module")
def worlds():
    return [study.scenario("maze-wind", 6, seed) for seed in range(3)]


def test_regret_is_the_mean_in_a_band_over_seeds(worlds):
    name = r"_costs $\frac$ or $5"  # mathtext would fail on it, and a legend would skip it
    runs = [study.run(study.Replanner(each.dynamics), each, name=name) for each in worlds]
    figure, curves = report.plot_regret(runs), np.cumsum([r.regret() for r in runs], axis=1)
    figure.savefig(io.BytesIO(), format="png")
    assert_allclose(figure.axes[0].lines[0].get_ydata(), curves.mean(axis=0))
    band = figure.axes[0].collections[0].get_paths()[0].vertices
    last = band[band[:, 0] == 6, 1]
    assert_allclose([last.min(), last.max()], [curves[:, -1].min(), curves[:, -1].max()])
    assert figure.legends[0].get_texts()[0].get_text().replace(r"\$", "$") == name


def test_light_experts_are_drawn_together(worlds):
    played = study.run(mc.MetaCURL.published(worlds[0].dynamics, episodes=6), worlds[0])
    figure = report.plot_expert_weights(played)
    assert [text.get_text() for text in figure.legends[0].get_texts()][8:] == ["all others"]
    assert figure.axes[0].collections[-1].get_paths()[0].vertices[:, 1].max() == pytest.approx(1)


def test_a_map_has_north_at_the_top_and_hides_walls():
    grid = study.Grid.from_text(["#..", "..."])
    dynamics = grid.dynamics(horizon=2, initial=1)
    north = np.broadcast_to(np.eye(5)[1], dynamics.shape)
    occupancy = dynamics.with_noise([0, 0, 0, 0, 1]).occupancy(north)
    image = report.plot_occupancy(occupancy, grid, step=1).axes[0].images[0]
    assert image.origin == "lower"
    assert image.get_array().tolist() == [[0, 0, 0], [None, 100, 0]]


def test_the_gap_is_the_solvers_history_even_when_it_is_zero(worlds):
    episode = worlds[0].episodes[0]
    for objective in (episode.objective, mc.objectives.Linear(1.0)):
        solution = mc.solve(episode.mdp, objective)
        figure = report.plot_gap({"a": solution})
        figure.savefig(io.BytesIO(), format="png")
        assert_allclose(figure.axes[0].lines[0].get_ydata(), solution.to_frame()["gap"])


def test_plots_leave_pyplot_alone():
    code = "import sys, metacurl.report; sys.exit('matplotlib.pyplot' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    "draw",
    [
        lambda: report.plot_regret([]),
        lambda: report.plot_regret(3),
        lambda: report.plot_gap([1, 2]),
        lambda: report.plot_expert_weights(None),
        lambda: report.plot_occupancy(np.ones(3), study.Grid([[0, 0]])),
        lambda: report.plot_occupancy(np.ones(3), None),
    ],
)
def test_what_cannot_be_drawn_is_refused(draw):
    with pytest.raises(mc.InputError):
        draw()
