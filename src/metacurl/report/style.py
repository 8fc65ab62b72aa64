"""The look of every figure. Nothing here touches pyplot or changes Matplotlib's settings."""

from collections.abc import Iterable, Mapping
from itertools import cycle
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from metacurl.words import one_line

# Small enough for its text to be read on a phone; a desktop shows two side by side.
WIDTH, HEIGHT = 4.5, 3.1
# Okabe and Ito's colours, which stay apart for colour-blind readers, and three more.
BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#6b7280"
_COLOURS = (ORANGE, "#009e73", "#e69f00", "#cc79a7", "#56b4e9", "#7b4fb3", "#8c564b", "#222222")
_LONGEST_LABEL = 36


def plain(text: object) -> str:
    """A user's text as a label: short, on one line, and never read as mathtext."""
    shown = one_line(text)
    if len(shown) > _LONGEST_LABEL:
        shown = f"{shown[: _LONGEST_LABEL // 2]}…{shown[1 - _LONGEST_LABEL // 2 :]}"
    return shown.replace("$", r"\$")


def colours(names: Iterable[str], first: str = "metacurl") -> dict[str, str]:
    """A colour for each name. Blue is kept for `first`."""
    others = cycle(_COLOURS)
    return {name: BLUE if name == first else next(others) for name in names}


def new_figure(height: float = HEIGHT) -> Figure:
    return Figure((WIDTH, height), layout="constrained")


def new_chart(x_label: str, y_label: str) -> tuple[Figure, Axes]:
    figure = new_figure()
    return figure, dress(figure.add_subplot(), x_label, y_label)


def dress(axes: Axes, x_label: str, y_label: str) -> Axes:
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e5e7eb")
    axes.set_axisbelow(True)
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.margins(x=0, y=0.08)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 2.5, 5, 10]))
    return axes


def use_log_scale(axes: Axes) -> None:
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
    axes.yaxis.set_minor_formatter(NullFormatter())


def add_legend(figure: Figure, handles: Mapping[str, Any]) -> None:
    """A legend above the axes, in as many columns as fit."""
    labels = [plain(name) for name in handles]
    columns = max(1, min(4, 54 // (max(map(len, labels)) + 5)))
    legend = figure.legend(
        list(handles.values()), ["name"] * len(labels), loc="outside upper left", ncols=columns,
        frameon=False, fontsize=9.5, handlelength=1.3, columnspacing=1.1, handletextpad=0.5,
    )  # fmt: skip
    # Set afterwards, since a legend skips labels that begin with an underscore.
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)
