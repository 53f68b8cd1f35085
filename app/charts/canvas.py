"""What all pictures share: the look, the fonts, and turning a figure into bytes."""

import io
import threading
import unicodedata
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

from app.charts import ImageFormat

INK, MUTED, ACCENT, ALERT = "#1f2937", "#6b7280", "#0072b2", "#d55e00"
# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
PALETTE = (ACCENT, ALERT, "#009e73", "#cc79a7", "#e69f00", "#56b4e9")

WIDTH = 10.0  # Inches, as are the margins.
_LEFT, _RIGHT, _TOP, _BOTTOM = 0.95, 0.3, 1.15, 0.55
_TITLE_COLUMNS, _NOTE_COLUMNS = 70, 120

# A character comes from the first installed font that has it.
_FONTS = (
    "DejaVu Sans",
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "PingFang SC",
    "Apple SD Gothic Neo",
    "Microsoft YaHei",
    "Malgun Gothic",
    "WenQuanYi Zen Hei",
    "NanumGothic",
    "Noto Sans Devanagari",
    "Noto Sans Thai",
    "Arial Unicode MS",
)
_STYLE: Any = {
    "font.family": [*filter(set(fontManager.get_font_names()).__contains__, _FONTS), "sans-serif"],
    "font.size": 9,
    "text.parse_math": False,
    "text.usetex": False,
    "text.color": INK,
    "svg.fonttype": "none",  # Text stays text, in the viewer's own fonts if it lacks these.
    "svg.hashsalt": "forecastd",  # The same picture gives the same bytes.
    "date.converter": "concise",
    "timezone": "UTC",  # Times are drawn as the series' own clock shows them.
    "axes.axisbelow": True,
    "axes.edgecolor": MUTED,
    "axes.formatter.limits": (-4, 6),
    "axes.grid": True,
    "axes.labelcolor": MUTED,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titley": 1.0,  # Fixed, since placing a title automatically lays the axes out again.
    "axes.xmargin": 0.01,
    "grid.color": "#e5e7eb",
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "xtick.bottom": False,  # The grid marks the ticks.
    "xtick.color": MUTED,
    "xtick.major.size": 0,
    "ytick.color": MUTED,
    "ytick.left": False,
    "ytick.major.size": 0,
}

# matplotlib's settings and font caches belong to the process. Drawing holds the GIL anyway.
_drawing = threading.Lock()
warnings.filterwarnings("ignore", "Glyph .* missing from font")


def plain(text: str, columns: int) -> str:
    """One line that fits, without the control characters that XML cannot hold."""
    kept, used = "", 0
    for character in text[: 2 * columns]:
        used += 2 if unicodedata.east_asian_width(character) in "WF" else 1
        if used > columns:
            return kept + "…"
        kept += character if character.isprintable() else " "
    return kept


def picture(
    draw: Callable[[dict[str, Axes]], None],
    panels: Sequence[Sequence[str]],
    image_format: ImageFormat,
    *,
    title: str,
    note: str,
    panel_height: float = 2.6,
) -> bytes:
    """`panels` titles the axes row by row, and `draw` fills them. A repeated title spans cells."""
    gap = 0.75
    height = _TOP + _BOTTOM + len(panels) * (panel_height + gap) - gap
    # Fixed margins halve the time that a layout engine would take.
    grid = {
        "left": _LEFT / WIDTH,
        "right": 1 - _RIGHT / WIDTH,
        "top": 1 - _TOP / height,
        "bottom": _BOTTOM / height,
        "hspace": gap / panel_height,
        "wspace": 0.1 * len(panels[0]) + 0.03,
    }
    output = io.BytesIO()
    with _drawing, matplotlib.rc_context(_STYLE), np.errstate(all="ignore"):
        figure = Figure((WIDTH, height), dpi=110)
        figure.text(_LEFT / WIDTH, 1 - 0.4 / height, plain(title, _TITLE_COLUMNS), size=14)
        figure.text(_LEFT / WIDTH, 1 - 0.66 / height, plain(note, _NOTE_COLUMNS), color=MUTED)
        named = figure.subplot_mosaic([list(row) for row in panels], gridspec_kw=grid)
        for name, axes in named.items():
            axes.set_title(name)
            # Placing the axes' labels automatically would lay all ticks out twice more.
            axes.xaxis.set_label_coords(0.5, -0.28 / panel_height)
            axes.yaxis.set_label_coords(0, 0.5)
        draw(named)
        if image_format == "svg":
            figure.savefig(output, format="svg", metadata={"Date": None, "Creator": None})
        else:
            figure.savefig(output, format="png", pil_kwargs={"compress_level": 3})
    return output.getvalue()


def legend_above(axes: Axes, columns: int = 8) -> None:
    axes.legend(
        loc="lower right", bbox_to_anchor=(1, 1), ncols=columns, borderaxespad=0, handlelength=1.5
    )


def say_empty(axes: Axes, reason: str) -> None:
    axes.text(0.5, 0.5, reason, transform=axes.transAxes, ha="center", va="center", color=MUTED)
    axes.set(xticks=[], yticks=[])
