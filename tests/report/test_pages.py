import base64
import datetime as dt
import html
import re
import shutil
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from metacurl import fleet, report, study
from metacurl.report.timeline import Timeline

ODD = r"<script>x</script>+& $\frac$ 日本"
QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking"
QUIET += " --disable-component-update --disable-sync"


def backtest(days=3, dear=0.3, cheap=0.1, controllers=None, name="cars", **tables):
    """One car that needs 10 kWh a night, and can take it all in the dear hour of its arrival."""
    nights = pd.date_range("2025-03-28 18:00", periods=days)  # the clock changes on the 30th
    sessions = pd.DataFrame(
        {"id": "a", "in": nights, "out": nights + pd.Timedelta("10h"), "kwh": 10}
    )
    hours = pd.date_range("2025-03-26", periods=24 * (days + 5), freq="h")
    hours = hours[hours != "2025-03-30 02:00"]
    prices = pd.DataFrame({"time": hours, "value": np.where(hours.hour == 18, dear, cheap)})
    columns = {"device": "id", "plug_in": "in", "plug_out": "out", "energy": "kwh"}
    broken = sessions.iloc[:1].assign(out=pd.NaT)
    history = {"file": pd.concat([sessions, broken], ignore_index=True), **columns}
    settings = {
        "timezone": "Europe/Oslo",
        "day_start": "14:00",
        "period": [dt.date(2025, 3, 28), nights[-1].date()],
        "devices": [{"kind": "ev", "name": name, "power_kw": 10, "history": history}],
        "price": {"file": prices, "time": "time", "value": "value", "unit": "EUR/kWh"},
    }
    return fleet.backtest(settings | tables, controllers=controllers)


@pytest.fixture(scope="module")
def whole():
    result = backtest(name="$x$ & co", objective={"capacity_kw": 8})
    return replace(result, notes=(ODD,))


@pytest.fixture(scope="module")
def odd_study():
    result = study.compare("maze-wind", "metacurl,replan", episodes=5, seeds=2, workers=0)
    trials = [
        replace(t, scenario=ODD, outcomes={ODD: t.outcomes["metacurl"], "b": t.outcomes["replan"]})
        for t in result.trials
    ]
    return replace(result, scenarios=(ODD,), learners=(ODD, "b"), trials=tuple(trials))


def headline(page):
    return html.unescape(re.search("<h1>(.*)</h1>", page)[1].replace("<wbr>", ""))


def figure_texts(page):
    images = re.findall('base64,([^"]*)', page)
    return {text for i in images for text in ElementTree.fromstring(base64.b64decode(i)).itertext()}


def test_the_fleet_headline_has_the_figures_worked_out_by_hand():
    # On arrival, each night is 10 kWh at 0.30; in the cheapest hours, at 0.10.
    page = report.fleet_page(backtest(controllers=["on_arrival", "cheapest_hours"]))
    assert (
        headline(page) == "Over 3 days, cheapest_hours cost 3.00 EUR: 66.7% less than on_arrival."
    )
    assert "dropped 1 row" in page


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"days": 1, "controllers": ["hindsight"]}, "Over 1 day, hindsight cost 1.00 EUR."),
        ({"days": 1, "controllers": ["metacurl"]}, "Over 1 day, metacurl cost"),
        ({"dear": 0, "cheap": 0}, "cost 0.00 EUR: about the same as on_arrival"),
        (
            {"dear": -0.1, "cheap": -0.3, "controllers": ["on_arrival", "cheapest_hours"]},
            "200.0% less",
        ),
    ],
)
def test_fleet_pages_cope_with_odd_results(options, expected):
    page = report.fleet_page(backtest(**options))
    assert expected in headline(page)
    assert not re.search(r"\b(nan|inf|None)\b", re.sub('base64,[^"]*', "", page))


@pytest.mark.parametrize(
    ("kind", "comfort"), [("water-heater", "worst 5%"), ("servers", "dropped")]
)
def test_other_devices_show_their_own_comfort(tmp_path, kind, comfort):
    file = fleet.init(kind, tmp_path)
    file.write_text(re.sub(r"period = \[(.*?),.*?\]", r"period = [\1, \1]", file.read_text()))
    loaded = fleet.Fleet(file)
    assert comfort in report.fleet_page(fleet.backtest(loaded, controllers=loaded.groups[0].rules))


def test_a_loss_is_called_a_loss(whole):
    dearer = whole.controllers["metacurl"] | {"total": 13.5}  # on_arrival costs 9
    page = report.fleet_page(replace(whole, controllers=whole.controllers | {"metacurl": dearer}))
    assert "50.0% more than on_arrival" in headline(page)
    assert "<b>4.50 EUR</b> lost against on_arrival" in page


def test_days_follow_the_local_clock_and_add_up(whole):
    timeline = Timeline(whole)
    assert timeline.daily(whole.load["price"], "size").tolist() == [24, 23, 24]
    assert timeline.by_slot(whole.load["on_arrival"]).idxmax(axis=1).tolist() == [18 - 14] * 3
    saved = whole.controllers["on_arrival"]["total"] - whole.controllers["metacurl"]["total"]
    assert timeline.ranked_days.sum() == pytest.approx(saved)


def test_a_change_of_mind_is_found_on_its_day_and_a_weekly_pattern_is_none():
    timeline = Timeline(backtest(days=35, controllers=["on_arrival"]))
    weekly = 1.0 + 3 * (timeline.day.dt.day_of_week >= 5)
    assert timeline.changes_of_mind(weekly).empty
    changes = timeline.changes_of_mind(weekly * np.where(timeline.day < "2025-04-15", 1, 3))
    assert changes.to_dict() == {pd.Timestamp("2025-04-15"): pytest.approx(0.5)}


def test_the_study_headline_names_the_least_regret(odd_study):
    means = odd_study.to_frame().groupby("learner")["regret"].sum().sort_values() / 2
    sentence = headline(report.study_page(odd_study))
    assert f", {means.index[0]} " in sentence
    assert float(re.search(r"episodes(:|, at) ([\d.]+\d)", sentence)[2]) == pytest.approx(
        means.iloc[0], rel=0.01
    )


def test_a_study_of_many_scenarios_counts_wins():
    names = ["maze-still", "maze-wind", "hostile", "random-fresh"]
    result = study.compare(names, "replan,replan+forecast", episodes=4, seeds=1, workers=0)
    wins = result.summary().idxmin(axis=1).value_counts()
    assert f"on {wins.iloc[0]} of 4 scenarios" in headline(report.study_page(result))


def test_users_text_stays_text(odd_study, whole, tmp_path):
    for page in (report.study_page(odd_study), report.fleet_page(whole)):
        assert "<script" not in page
        assert ODD in html.unescape(page)
    assert ODD in figure_texts(report.study_page(odd_study))
    report.write_study(
        replace(
            odd_study, trials=(replace(odd_study.trials[0], scenario="=1"),), scenarios=("=1",)
        ),
        tmp_path,
    )
    assert set(pd.read_csv(tmp_path / "regret.csv")["scenario"]) == {"'=1"}


def test_pages_load_in_a_browser_with_no_error_and_no_request(odd_study, whole, tmp_path):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("there is no chromium on PATH")
    playwright = pytest.importorskip("playwright.sync_api")
    pages = {"study": report.study_page(odd_study), "fleet": report.fleet_page(whole)}
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=QUIET.split())
        for name, content in pages.items():
            file, tab, events = tmp_path / f"{name}.html", browser.new_page(), []
            file.write_text(content, encoding="utf-8")
            for kind in ("request", "console", "pageerror"):
                tab.on(kind, lambda event, log=events: log.append(getattr(event, "url", event)))
            tab.goto(file.as_uri())
            widths = tab.evaluate("[...document.images].map(image => image.naturalWidth)")
            assert len(widths) >= 3 and all(widths)
            assert [e for e in events if not str(e).startswith("data:")] == [file.as_uri()]
            for width in (1280, 360):
                tab.set_viewport_size({"width": width, "height": 800})
                assert tab.evaluate("document.documentElement.scrollWidth") <= width
        browser.close()
