"""A congestion game, to a thousandth of the uniform policy's exploitability, against MFGLib.

MFGLib needs PyTorch, so it gets a venv of its own, or the Python that MFGLIB_PYTHON names.
"""

import json
import os
import subprocess
import tempfile
import venv
from pathlib import Path

import measure
import numpy as np
import problems

import metacurl as mc

SHARE = 1e-3


def peer_python() -> str:
    if "MFGLIB_PYTHON" in os.environ:
        return os.environ["MFGLIB_PYTHON"]
    folder = Path(__file__).parents[1] / ".venv-mfglib"
    if not folder.exists():
        venv.create(folder, with_pip=True)
    subprocess.run([folder / "bin/python", "-m", "pip", "install", "-q", "mfglib"], check=True)
    return str(folder / "bin/python")


def compare(model: problems.Model) -> tuple[str, float, float]:
    mdp, strength = model.mdp(), len(model.initial) / 30
    game = mc.objectives.Congestion(strength) + mc.objectives.Linear(model.cost)
    start = mc.gap(mdp, game, mdp.uniform_policy())

    def ours() -> None:
        solution = mc.solve(mdp, game, tolerance := SHARE)
        while mc.gap(mdp, game, solution.policy) > SHARE * start:
            solution = mc.solve(mdp, game, tolerance := tolerance / 4, warm_start=solution)

    with tempfile.TemporaryDirectory() as folder:
        kernel = model.kernel().toarray().reshape(*model.cost.shape, -1)
        file = Path(folder) / "game.npz"
        np.savez(
            file, kernel=kernel, cost=model.cost, initial=model.initial,
            strength=strength, horizon=model.horizon, target=SHARE * start,
        )  # fmt: skip
        script = Path(__file__).with_name("games_in_mfglib.py")
        peer = json.loads(subprocess.check_output([peer_python(), script, file]))
    np.testing.assert_allclose(peer["start"], start, rtol=1e-3)
    return f"{model.name} ({peer['algorithm']})", measure.seconds(ours), peer["seconds"]


def run() -> str:
    models = problems.grid(10, 20), problems.queue(20, 10, 10), problems.tanks(400, 10)
    return measure.against("MFGLib", map(compare, [*models, problems.random_sparse(1000, 10)]))
