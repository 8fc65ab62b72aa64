"""Running a fleet day by day: `plan` and `observe`."""

import datetime as dt
from dataclasses import dataclass, replace
from typing import Any

from metacurl.errors import InputError
from metacurl.fleet import memory
from metacurl.fleet.calendar import Day, onward_from
from metacurl.fleet.devices import Group, Present
from metacurl.fleet.fleet import Fleet, FleetSource
from metacurl.fleet.loop import DailyLoop
from metacurl.fleet.plans import DayPlan
from metacurl.fleet.settings import FIRST_DATE, LAST_DATE, MOST_DAYS
from metacurl.online.store import locked

_REHEARSAL_DAYS = 14  # replayed before a first plan, to place the devices and calibrate the band


@dataclass(frozen=True)
class Observed:
    """The days that a call of `observe` learnt from: none if it had seen the day before."""

    days: tuple[dt.date, ...]
    last_day: dt.date


def plan(fleet: FleetSource, day: dt.date | str, *, state: Any = None) -> DayPlan:
    """The plan for a day, from what was known when it began. Nothing is saved.

    `state` is the devices' present state: a file or a DataFrame, or a list with one for each
    group. Without it, the state is replayed from the history.
    """
    fleet = Fleet.of(fleet)
    today, notes = _day(fleet, day), []
    presents = None if state is None else _read_presents(fleet, state, today)
    stored = memory.load(fleet)
    if stored and stored.last_day.date >= today.date:
        notes.append(f"the saved state has already seen {today.date}, so it was not used")
        stored = None
    loop, missed = _resume(fleet, stored, today)
    for each in missed:
        _pass(loop, each)
    if missed and (stale := _without_rows(fleet, missed[-1])):
        notes.append(
            f"the history of {stale.name} ends at {fleet.calendar.describe(stale.span[1])}"
        )
    if presents is None:
        notes.append("no state was given, so the devices' state was replayed from the history")
    for name, signal in fleet.market.signals.items():
        if signal.steps.stop < min(signal.known_until(today.first), today.end):
            end = fleet.calendar.describe(signal.steps.stop)
            notes.append(f"[{name}] ends at {end}; the rest is forecast")
    result = loop.plan(today, presents)
    if result.excess.any():
        worst = today.first + int(result.excess.argmax())
        notes.append(
            f"capacity_kw cannot be met with a safe margin in {(result.excess > 0).sum()} steps. "
            f"This plan exceeds it least: by up to {result.excess.max():,.1f} kW, margin included, "
            f"at {fleet.calendar.describe(worst)}"
        )
    return replace(result, notes=tuple(notes))


def observe(fleet: FleetSource, day: dt.date | str) -> Observed:
    """Learn from the history up to the end of a day, and save. Skipped days are caught up."""
    fleet = Fleet.of(fleet)
    today = _day(fleet, day)
    if fleet.state_file is None:
        raise InputError(f"{fleet.name}: set state_file, so that what is learnt can be kept")
    with locked(fleet.state_file):
        stored = memory.load(fleet)
        if stored and stored.last_day.date >= today.date:
            return Observed((), stored.last_day.date)
        if stale := _without_rows(fleet, today):
            raise InputError(
                f"{fleet.name}: the history of {stale.name} ends at "
                f"{fleet.calendar.describe(stale.span[1])}, too early to learn from {today.date}. "
                "Nothing was saved. Run this again with a newer file; skipped days are caught up."
            )
        loop, missed = _resume(fleet, stored, today)
        for each in (*missed, today):
            _pass(loop, each)
        memory.save(loop, today, fleet.state_file)
    return Observed(tuple(each.date for each in (*missed, today)), today.date)


def _day(fleet: Fleet, day: dt.date | str) -> Day:
    """The day, once it is certain that the signals which appear in advance reach it."""
    try:
        date = dt.date.fromisoformat(day.strip()) if isinstance(day, str) else day
        date = dt.date(date.year, date.month, date.day)
    except (ValueError, AttributeError):
        raise InputError(f"the day {day!r} is not a date; write one such as 2025-03-30") from None
    if not FIRST_DATE <= date <= LAST_DATE:
        raise InputError(f"the day {date} is not in the years 1971 to 2199")
    found = fleet.calendar.day(date)
    for signal in fleet.market.signals.values():
        if signal.appears_ahead:
            signal.require(range(found.first, found.first + 1), "Add that day's rows to the file.")
    return found


def _read_presents(fleet: Fleet, state: Any, day: Day) -> list[Present]:
    files = state if isinstance(state, list | tuple) else [state]
    if len(files) != len(fleet.groups):
        raise InputError(
            f"{fleet.name}: give one state for each group, in the order "
            f"{', '.join(group.name for group in fleet.groups)}; {len(files)} given"
        )
    return [group.read_present(file, day) for group, file in zip(fleet.groups, files, strict=True)]


def _without_rows(fleet: Fleet, day: Day) -> Group | None:
    """A group whose history stops too soon: its silence would be learnt as a day without use."""
    middle = (day.first + day.end) / 2
    return next((group for group in fleet.groups if group.span[1] < middle), None)


def _resume(fleet: Fleet, stored: memory.Stored | None, today: Day) -> tuple[DailyLoop, list[Day]]:
    """The loop at the start of the first day still to replay, and those days before today."""
    calendar, period = fleet.calendar, fleet.settings.period
    if stored:
        first = calendar.after(stored.last_day)
    elif period and period[0] <= today.date <= period[1] + dt.timedelta(1):
        first = calendar.day(period[0])  # as the backtest does
    else:
        begins = calendar.day_of(min(group.span[0] for group in fleet.groups))
        first = calendar.day(
            min(max(today.date - dt.timedelta(_REHEARSAL_DAYS), begins.date), today.date)
        )
    if (today.date - first.date).days > MOST_DAYS:
        raise InputError(
            f"{today.date} is more than {MOST_DAYS:,} days after the last day in "
            f"{fleet.state_file}. Check the day, or move that file away to start afresh."
        )
    # Days from before the prices begin can be learnt from, but not replayed.
    priced = max(
        (s.steps.start for s in fleet.market.signals.values() if s.appears_ahead), default=0
    )
    days = calendar.days(first.date, today.date)
    replayed = [day for day in days if day.first >= priced]
    steps = onward_from(replayed[0].first)
    if stored:
        loop = DailyLoop.restored(fleet, steps, stored.arrays)
    else:
        loop = DailyLoop(fleet.starting_on(first), steps)
        loop.warm_up(first)
    for day in days[: -len(replayed)]:
        loop.learn(day)
    return loop, replayed[:-1]


def _pass(loop: DailyLoop, day: Day) -> None:
    known = _without_rows(loop.fleet, day) is None
    loop.follow(loop.plan(day), record=known)
    if known:
        loop.learn(day)
