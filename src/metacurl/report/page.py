"""The parts of a report, and their rendering as one HTML file that asks for nothing else."""

import base64
import io
import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field

import jinja2
import matplotlib
from matplotlib.figure import Figure

from metacurl import __version__

_SVG = {"svg.fonttype": "none", "svg.hashsalt": "metacurl", "svg.image_inline": True}


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    figure: Figure

    @property
    def source(self) -> str:
        """An image of its own, so that nothing in it can act on the page."""
        stream = io.BytesIO()
        with matplotlib.rc_context(_SVG), warnings.catch_warnings():  # type: ignore[arg-type]
            warnings.filterwarnings("ignore", "Glyph")  # the browser draws the text, in its fonts
            self.figure.savefig(stream, format="svg", metadata={"Date": None, "Creator": None})
        return "data:image/svg+xml;base64," + base64.b64encode(stream.getvalue()).decode()


@dataclass(frozen=True)
class Table:
    """The first column holds words, and the others numbers."""

    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    bold: set[tuple[int, int]] = field(default_factory=set)  # (row, column)


@dataclass(frozen=True)
class Section:
    title: str
    text: Sequence[str] = ()
    tables: Sequence[Table] = ()
    charts: Sequence[Chart] = ()
    terms: dict[str, str] = field(default_factory=dict)


def render(
    title: str, headline: str, sections: Sequence[Section], tiles: dict[str, str] | None = None
) -> str:
    """All text is escaped. `tiles` are the key figures, by label."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("metacurl.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(
        title=title, headline=headline, sections=sections, tiles=tiles or {}, version=__version__
    )


def number(value: float, digits: int = 3) -> str:
    """At least `digits` significant digits, with thousands separated."""
    if not math.isfinite(value):
        return "–"
    if value and not 1e-4 <= abs(value) < 1e12:
        return f"{value:.{digits}g}"
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value)))) if value else 0
    return f"{value + 0.0:,.{decimals}f}"


def percent(share: float) -> str:
    return f"{round(share, 3) + 0.0:,.1%}" if math.isfinite(share) else "–"
