import sys

import pytest

OWN_MODULE = """
import os, pathlib
import numpy as np
import metacurl as mc

TARGET = 0.25
SLOPE = 0.1

def coin(episodes, seed):
    dynamics = mc.Dynamics([[[0, 1], [1, 1]], [[0, 0], [0, 1]]], horizon=3)
    laws = np.random.default_rng(seed).dirichlet([1, 1], episodes)
    objective = mc.objectives.Tracking([[0, 0], [1, 1]], TARGET)
    return mc.study.Scenario(dynamics, laws, objective, seed=seed, forecasts=objective)

def slow(dynamics):
    return mc.GreedyMDCURL(dynamics, SLOPE)

def dies_once(dynamics):
    # Ends its own process, as a machine that fails would, but only the first time that it may.
    try:
        pathlib.Path(__file__).with_name("die").unlink()
    except FileNotFoundError:
        return slow(dynamics)
    os._exit(1)

def unseeded(episodes, seed):
    return coin(episodes, None)

def no_seed(episodes): ...

def not_a_scenario(episodes, seed):
    return 3
"""


@pytest.fixture
def own_module(tmp_path, monkeypatch):
    """A user's file, mine.py, in the current folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    file = tmp_path / "mine.py"
    file.write_text(OWN_MODULE)
    return file
