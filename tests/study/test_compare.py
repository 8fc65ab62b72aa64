import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import metacurl as mc
from metacurl import report, study
from metacurl.errors import MissingExtraError


def square(number, fail=False):
    if fail:
        raise mc.InputError("interrupted")
    return {"square": number**2}


def reused(function, *arguments, **options):
    """(how many results were kept from before, the result), in this process."""
    done = []
    result = function(*arguments, workers=0, progress=lambda n, _: done.append(n), **options)
    return done[0], result


def test_an_interrupted_map_resumes_and_redoes_a_damaged_result(tmp_path):
    jobs = [{"number": number} for number in range(4)]
    with pytest.raises(mc.InputError, match="interrupted"):
        reused(study.map_resumable, square, [*jobs[:2], {"number": 2, "fail": True}], tmp_path)
    expected = [{"square": value} for value in (0, 1, 4, 9)]
    assert reused(study.map_resumable, square, jobs, tmp_path) == (2, expected)
    next(tmp_path.glob("*.json")).write_text('{"squ')
    assert reused(study.map_resumable, square, jobs, tmp_path) == (3, expected)


def test_a_study_agrees_with_runs_made_by_hand():
    result = study.compare(
        "random-fresh", "metacurl+forecast,replan", episodes=8, seeds=2, warm_up=3, workers=0
    )
    world = study.scenario("random-fresh", 8, seed=1)
    runs = [
        study.run(mc.MetaCURL(world.dynamics), world, forecasts=True),
        study.tune(world, "replan", warm_up=3).best(),
    ]
    assert_allclose(
        result.to_frame().query("seed == 1")["regret"], np.hstack([r.regret() for r in runs])
    )
    totals = result.totals().query("seed == 1")
    assert_allclose(totals["regret"], [each.total_regret(warm_up=3) for each in runs])
    assert list(totals["setting"]) == ["", runs[1].name]


def test_every_named_learner_runs(own_module):
    result = study.compare("mine:coin", study.LEARNERS, episodes=3, seeds=1, workers=0)
    assert tuple(result.summary().columns) == study.LEARNERS
    assert (result.summary() > 0).all(axis=None)


def test_kept_runs_serve_only_the_same_settings_and_code(own_module):
    def kept(learners="metacurl,mine:slow", episodes=4, seeds=1):
        options = {"episodes": episodes, "seeds": seeds, "keep": "runs"}
        return reused(study.compare, "mine:coin", learners, **options)

    (before, first), (after, again) = kept(), kept()
    assert (before, after) == (0, 3)
    pd.testing.assert_frame_equal(first.to_frame(), again.to_frame(), check_exact=True)
    assert kept(seeds=2)[0] == 3
    assert kept("metacurl+forecast")[0] == 1  # the optimum alone
    assert kept(episodes=5)[0] == 0

    def edit(old, new):
        own_module.write_text(own_module.read_text().replace(old, new))

    edit("SLOPE = 0.1", "SLOPE = 5")
    count, edited = kept()
    assert count == 0 and not edited.to_frame().equals(first.to_frame())
    edit("TARGET = 0.25", "TARGET = float(pathlib.Path('target.txt').read_text())")
    for target in ("0.3", "0.4"):
        own_module.with_name("target.txt").write_text(target)
        assert kept()[0] == 0
    edit("SLOPE = 5", "from my_rates import SLOPE")
    for slope in (1, 2):
        own_module.with_name("my_rates.py").write_text(f"SLOPE = {slope}")
        assert kept()[0] == 0


@pytest.mark.parametrize(
    ("scenario", "options", "message"),
    [
        ("four-room", {}, "no scenario 'four-room'"),
        ("", {}, "scenarios is empty"),
        ("queue", {"learners": "metacurll"}, 'did you mean "metacurl"'),
        ("queue", {"learners": "greedy+forecast"}, "greedy takes no 'forecast'"),
        ("queue", {"learners": "metacurl+context"}, "queue has no contexts"),
        ("queue", {"learners": [mc.MetaCURL]}, "must be names"),
        ("queue", {"seeds": 0}, "seeds must be"),
        ("queue", {"warm_up": 2}, "warm_up is 2"),
        ("queue", {"workers": -1}, "workers is -1"),
        ("queue", {"keep": "mine.py"}, "cannot be written"),
        ("queue", {"learners": "mine:coin"}, r"must take \(dynamics\)"),
        ("yours:coin", {}, "no module 'yours'"),
        ("mine:dice", {}, "no function 'dice'"),
        ("mine:no_seed", {}, r"must take \(episodes, seed\)"),
        ("mine:not_a_scenario", {}, "must return a study.Scenario, not int"),
        ("mine:unseeded", {}, "all its randomness from seed"),
    ],
)
def test_bad_studies_are_refused(own_module, scenario, options, message):
    with pytest.raises(mc.InputError, match=message):
        study.compare(scenario, **{"episodes": 2, "seeds": 1, "workers": 0} | options)


def test_a_cluster_without_dask_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(MissingExtraError, match="'dask' extra"):
        study.map_resumable(square, [{"number": 1}], None, cluster="unused")


def test_a_script_needs_no_main_guard_and_sees_a_workers_error(own_module):
    script = own_module.with_name("script.py")
    script.write_text(
        "import metacurl as mc\nprint('once')\nmc.study.compare('mine:unseeded', workers=1)"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=300)
    assert done.stdout == "once\n"
    assert "InputError: mine:unseeded came out differently" in done.stderr.splitlines()[-1]


def test_a_local_worker_that_dies_loses_only_its_own_run(own_module):
    own_module.with_name("die").touch()
    options = {"learners": "metacurl,mine:dies_once", "episodes": 3, "seeds": 1, "keep": "runs"}
    with pytest.raises(ChildProcessError, match="a worker died"):
        study.compare("mine:coin", workers=1, **options)
    assert reused(study.compare, "mine:coin", **options)[0] == 2


def test_a_cluster_writes_the_same_csv_as_local_cores_even_when_a_worker_dies(own_module):
    distributed = pytest.importorskip("distributed")
    scenarios, learners = "mine:coin,tanks-fast", "metacurl,mine:dies_once,replan"
    command = [sys.executable, "-c", "from metacurl.cli.app import main; main()", "study"]
    command += [scenarios, "--learners", learners, "--episodes=5", "--seeds=2", "--out=local"]
    subprocess.run([*command, "--workers=2"], check=True, timeout=300)
    local = own_module.with_name("local")
    assert (local / "report.html").exists()
    assert len(pd.read_csv(local / "regret.csv")) == 2 * 2 * 3 * 5

    settings = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster:
        first_workers = {nanny.pid for nanny in cluster.workers.values()}
        for folder in ("calm", "killed"):
            if folder == "killed":
                own_module.with_name("die").touch()
            address = cluster.scheduler_address
            result = study.compare(scenarios, learners, episodes=5, seeds=2, cluster=address)
            report.write_study(result, folder)
            written = own_module.with_name(folder) / "regret.csv"
            assert written.read_bytes() == (local / "regret.csv").read_bytes()
        assert not own_module.with_name("die").exists()
        assert {nanny.pid for nanny in cluster.workers.values()} != first_workers
