"""Plots as SVG images for the page.

No user's text goes into one. Legends and captions are HTML, where the template escapes them, and a browser runs
no script of an image.
"""

import io
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# These come from Paul Tol's colour schemes.
COLOURS = (
    "#0077bb",
    "#ee7733",
    "#009988",
    "#ee3377",
    "#33bbee",
    "#332288",
    "#ddaa33",
    "#882255",
    "#999933",
    "#cc3311",
)
GREY, LIGHT_GREY = "#7b8594", "#cfd4dc"
HALF, QUARTER, WIDE = (4.9, 3.9), (2.5, 1.9), (10.0, 3.6)
_STYLE = {
    "axes.edgecolor": LIGHT_GREY,
    "axes.labelcolor": "#4a5463",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "font.size": 8.5,
    "grid.color": "#edf0f4",
    "svg.hashsalt": "graphssl",  # The same plot gives the same bytes.
    "text.parse_math": False,
    "xtick.color": LIGHT_GREY,
    "xtick.labelcolor": "#4a5463",
    "ytick.color": LIGHT_GREY,
    "ytick.labelcolor": "#4a5463",
}


@dataclass
class Plot:
    """A figure of the page. `legend` pairs colours with their meanings, and `image` is a data URL."""

    title: str
    caption: str = ""
    legend: list[tuple[str, str]] = field(default_factory=list)
    image: str = ""

    @contextmanager
    def drawing(self, size: tuple[float, float], x: str = "", y: str = "") -> Iterator[Axes]:
        """Yield axes, and keep the drawing as `image`. The user's matplotlib settings neither apply nor change."""
        with style.context(["default", _STYLE]):
            figure = Figure(size, layout="constrained")
            yield figure.add_subplot(xlabel=x, ylabel=y)
            figure.savefig(svg := io.BytesIO(), format="svg", transparent=True, metadata={"Date": None})
        self.image = f"data:image/svg+xml;base64,{b64encode(svg.getvalue()).decode()}"

    def colour(self, meaning: str, colour: str | None = None) -> str:
        """Add an entry to the legend, and return its colour: `colour`, or else the next one in `COLOURS`."""
        self.legend.append((colour or COLOURS[len(self.legend) % len(COLOURS)], meaning))
        return self.legend[-1][0]
