import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from metacurl.cli.app import main

LAYOUTS = sorted(Path(__file__).parents[1].glob("inputs/**/spring/*.toml"))
LAYOUTS += sorted(Path(__file__).parents[1].glob("inputs/**/autumn/*.toml"))


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Runs a command line in an empty folder, and gives its status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def command(line, *more):
        monkeypatch.setattr(sys, "argv", ["metacurl", *line.split(), *map(str, more)])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, *capsys.readouterr()

    return command


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


@pytest.fixture
def sample(run):
    run("init ev .")
    edit("fleet.toml", "2025-04-13", "2025-03-05")


def test_the_demo_runs_twice_and_never_overwrites_an_edited_file(run):
    status, output, _ = run("demo")
    totals = json.loads(Path("metacurl-demo/summary.json").read_text())["controllers"]
    assert status == 0 and "simulated" in output
    assert f"{1 - totals['metacurl']['total'] / totals['on_arrival']['total']:.1%}" in output
    assert Path("metacurl-demo/report.html").exists()
    assert run("init ev metacurl-demo")[0] == 0
    edit("metacurl-demo/fleet.toml", "7.2", "11")
    assert run("demo")[0] == 2
    assert "power_kw = 11" in Path("metacurl-demo/fleet.toml").read_text()


@pytest.mark.parametrize("kind", ["ev", "water-heater", "servers"])
def test_each_starter_fleet_checks_plans_and_observes(run, kind):
    assert run(f"init {kind} .")[0] == run("check fleet.toml --out checked")[0] == 0
    day = "2025-03-25" if kind == "servers" else "2025-03-04"
    assert "replayed from the history" in run(f"plan fleet.toml --day {day} --out today")[1]
    policy, expected = pd.read_csv("today/policy.csv"), pd.read_csv("today/expected.csv")
    assert list(policy["time"].unique()) == list(expected["time"])
    assert expected["expected_kw"].between(expected["low_kw"], expected["high_kw"]).all()
    assert f"Observed {day}" in run(f"observe fleet.toml --day {day}")[1]
    assert "nothing changed" in run(f"observe fleet.toml --day {day}")[1]


@pytest.mark.parametrize("layout", LAYOUTS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_check_reads_every_layout(run, layout):
    status, _, errors = run("check --out out", layout)
    if layout.stem.startswith("refuse"):
        assert status == 2 and layout.stem in errors and "2024-" in errors
    else:
        expected = pd.read_csv(layout.parent / "expected.csv")
        pd.testing.assert_frame_equal(pd.read_csv("out/price.csv"), expected)


@pytest.mark.parametrize(
    "old, new, message",
    [
        ("sessions.csv", "gone.csv", "gone.csv"),
        ("congestion =", "congestoin =", "congestion"),
        ('energy = "energy"', 'energy = "kwh"', "kwh"),
        ("2025-03-05", "2025-12-01", "Shorten period"),
    ],
)
def test_bad_input_exits_with_2_and_one_message(run, sample, old, new, message):
    edit("fleet.toml", old, new)
    status, _, errors = run("backtest fleet.toml --out out")
    assert status == 2 and message in errors and errors.count("\n") == 1
    assert not Path("out").exists()


def test_dropped_rows_are_shown_and_ids_stay_text(run, sample):
    with Path("sessions.csv").open("a") as file:
        file.write(
            "car-1,2025-03-04T17:00:00Z,,5\n=1+1,2025-03-04T17:00:00Z,2025-03-04T19:00:00Z,5\n"
        )
    assert "dropped 1 row" in run("backtest fleet.toml --out out")[1]
    assert pd.read_csv("out/input-log.csv")["reason"].tolist() == ["no plug-out"]
    assert "'=1+1" in set(pd.read_csv("out/per-session.csv")["device"])


def test_output_never_replaces_an_input(run, sample):
    content = Path("sessions.csv").read_bytes()
    Path("load.csv").write_bytes(content)
    edit("fleet.toml", "sessions.csv", "load.csv")
    assert "would be overwritten" in run("backtest fleet.toml --out .")[2]
    assert Path("load.csv").read_bytes() == content


def test_many_fleets_are_backtested_and_resumed(run, sample):
    shutil.copy("fleet.toml", "slow.toml")
    edit("slow.toml", "7.2", "3.6")
    line = "backtest fleet.toml slow.toml --out out --controllers on_arrival,metacurl"
    assert run(line)[0] == 0
    totals = pd.read_csv("out/fleets.csv").set_index(["fleet", "controller"])["total"]
    summary = json.loads(Path("out/slow/summary.json").read_text())
    assert totals["slow", "metacurl"] == pytest.approx(summary["controllers"]["metacurl"]["total"])
    Path("out/fleet/load.csv").write_text("kept")
    shutil.rmtree("out/slow")
    assert run(line)[0] == 0
    assert Path("out/fleet/load.csv").read_text() == "kept" and Path("out/slow/load.csv").exists()
    # Going back to earlier settings finds their totals kept, and their folder written over.
    for change in ("3.6", "5.0"), ("5.0", "3.6"):
        edit("slow.toml", *change)
        assert run(line)[0] == 0
    assert json.loads(Path("out/slow/summary.json").read_text()) == summary


@pytest.mark.parametrize(
    "code, heavy",
    [
        ("import metacurl.cli.app", {"numpy", "pandas", "numba"}),
        ("import metacurl as mc; mc.solve, mc.MetaCURL", {"pandas", "matplotlib"}),
    ],
)
def test_imports_stay_light(code, heavy):
    output = subprocess.check_output(
        [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
    )
    assert not heavy & set(output.decode().split())
