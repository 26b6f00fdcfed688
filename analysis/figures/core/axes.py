"""One panel gets its axes, its heading and its colour bar here, with no label on another."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from . import theme
from .chart import ColourScale, Panel, Spec

LINE = 15
COLOUR_BAR = 56
_ROW_LABEL = 13
_TICK_LETTERS = 22
_SLANT = 40
# Plotly sets an axis's title at 1.2 times the size of the other text.
_TITLE_SIZE = 14
_BOLD, _HEADING_GAP = 1.08 * theme.FONT_SIZE, 10


class Frame(NamedTuple):
    """A panel's place is its `x` and `y` domains, and its `width` and `height` are in pixels."""

    x: list[float]
    y: list[float]
    width: float
    height: float


def names(number: int, x: str, y: str) -> dict[str, str]:
    """Return the names of panel `number`'s axes, under the keys `x` and `y`."""
    suffix = str(number + 1) if number else ""
    return {x: f"x{suffix}", y: f"y{suffix}"}


def place(layout: Spec, panel: Panel, number: int, frame: Frame, *, labelled: bool) -> None:
    """Add a panel's axes, annotations and shapes to a layout."""
    axis = names(number, "x", "y")
    common = {
        **{"fixedrange": True, "zeroline": False, "gridcolor": theme.GRID, "linecolor": theme.RULE},
        "tickfont": {"color": theme.MUTED},
    }
    layout[f"xaxis{axis['x'][1:]}"] = {
        **common,
        **{"domain": frame.x, "anchor": axis["y"], "showgrid": False, "showline": True},
        **{"ticks": "outside", "ticklen": 3, "tickcolor": theme.RULE},
        "title": {"text": "<br>".join(_x_title(panel, frame.width)), "standoff": 6},
        **_x_axis(panel, frame.width)[0],
        **panel.x,
    }
    layout[f"yaxis{axis['y'][1:]}"] = {
        **common,
        **{"domain": frame.y, "anchor": axis["x"], "showticklabels": labelled},
        # Plotly may make the step 2.5 times as long, so under 5 can leave one tick and no scale.
        **{"nticks": 6 if frame.height > 125 else 5, "ticklabelstandoff": 4},
        "title": {
            "text": theme.plain(_y_title(panel, frame.height + 50) * labelled),
            "standoff": 6,
        },
        **panel.y,
        **_row_labels(panel.y, frame.height),
    }
    within = {"xref": "x domain", "yref": "y domain", "x": 0, "xanchor": "left"}
    annotations = list(panel.annotations)
    if heading := _heading(panel, frame.width):
        annotations.append(within | {"text": heading, "y": 1, "yshift": 3, "yanchor": "bottom"})
    if panel.footer:
        footer = {"text": "<br>".join(_footer(panel, frame.width)), "align": "left"}
        below = {"y": 0, "yshift": -_x_axis(panel, frame.width)[1], "yanchor": "top"}
        annotations.append(within | footer | below)
    shapes = list(panel.shapes)
    if panel.colours:
        ground = {"type": "rect", "x0": 0, "x1": 1, "y0": 0, "y1": 1, "layer": "below"}
        look = {"fillcolor": theme.NO_VALUE, "opacity": 1, "line": {"width": 0}}
        shapes.append(ground | look | {"xref": "x domain", "yref": "y domain"})
    for kind, marks in (("annotations", annotations), ("shapes", shapes)):
        for mark in marks:
            refs = {f"{a}ref": name + mark.get(f"{a}ref", a)[1:] for a, name in axis.items()}
            layout[kind].append({**mark, **refs})


def room_below(panel: Panel, width: float) -> int:
    """Return the height of a panel's x labels, x title and footer."""
    return _x_axis(panel, width)[1] + LINE * len(_footer(panel, width)) + 4 * bool(panel.footer)


def least_height(panel: Panel) -> int:
    """Return the height below which a panel of rows would lose some of their labels."""
    rows = 0 if panel.colours else len(panel.y.get("ticktext", ()))
    return (_ROW_LABEL + 2) * rows


def colour_bar(
    layout: Spec, axis: str, scale: ColourScale, x: float, y: float, width: float
) -> None:
    """Add a colour axis whose bar hangs from `y` in the plot, centred on `x`."""
    steps = len(scale.colours) - 1
    place = {
        "x": x,
        "xanchor": "center",
        "y": y,
        "xref": "paper",
        "yref": "paper",
        "yanchor": "top",
    }
    layout[axis] = {
        **{"cmin": scale.low, "cmax": scale.high},
        "colorscale": [[n / steps, colour] for n, colour in enumerate(scale.colours)],
        "colorbar": {
            **{"orientation": "h", "thickness": 8, "outlinewidth": 0, "xpad": 0, "ypad": 0},
            **{"lenmode": "pixels", "len": min(width - 24, 220), "nticks": 5 if width > 180 else 3},
            **{"tickfont": {"color": theme.MUTED}, "tickangle": 0, **place},
        },
    }
    # Plotly would slide a bar's own title up between its ticks.
    title = theme.plain(_fitting(scale.title, width))
    layout["annotations"].append({"text": title, "yshift": -27, **place})


def _fitting(text: str, width: float, size: float = theme.FONT_SIZE) -> str:
    """Shorten a text until it fits. Less than a few letters of it would say nothing."""
    lengths = range(min(len(text), int(width)), min(len(text), 4) - 1, -1)
    short = (theme.shorten(text, letters) for letters in lengths)
    return next((text for text in short if theme.text_width(text, size) <= width), "")


def short_titles(panels: Sequence[Panel], width: float) -> dict[str, str]:
    """Shorten the panels' titles to fit beside their details, and keep them distinct."""
    titles = list(dict.fromkeys(panel.title for panel in panels))
    details = max(theme.text_width(panel.detail) for panel in panels)
    room = max(0.6 * width, width - details - _HEADING_GAP * bool(details))
    for letters in range(min(max(9, *map(len, titles)), 160), 7, -2):
        short = theme.distinct(titles, letters)
        if all(theme.text_width(title, _BOLD) <= room for title in short):
            break
    return dict(zip(titles, short, strict=True))


def _heading(panel: Panel, width: float) -> str:
    title = _fitting(panel.title, width, _BOLD)
    taken = theme.text_width(title, _BOLD) + _HEADING_GAP * bool(title)
    detail = _fitting(panel.detail, width - taken)
    return "   ".join(filter(None, [title and f"<b>{theme.plain(title)}</b>", theme.plain(detail)]))


def _footer(panel: Panel, width: float) -> list[str]:
    texts = (theme.shorten(text, 120) for text in panel.footer)
    return [line for text in texts for line in theme.wrapped(text, width)]


def _y_title(panel: Panel, room: float) -> str:
    if theme.text_width(panel.y_title, _TITLE_SIZE) <= room:
        return panel.y_title
    return _fitting(panel.short_y_title or panel.y_title, room, _TITLE_SIZE)


def _x_title(panel: Panel, width: float) -> list[str]:
    return theme.wrapped(theme.shorten(panel.x_title, 64), width + 14, _TITLE_SIZE)


def _x_axis(panel: Panel, width: float) -> tuple[Spec, int]:
    """Return settings for tick labels that cannot overlap, and the height that the axis needs."""
    room = 24 if panel.x.get("showticklabels", True) else 6
    room += 18 * len(_x_title(panel, width)) + 2 * bool(panel.x_title)
    if not panel.ticks:
        return {"tickangle": 0}, room
    labels = theme.distinct(panel.ticks, _TICK_LETTERS)
    widths = list(map(theme.text_width, labels))
    positions = panel.tick_positions or range(len(labels))
    low, high = panel.x.get("range", (-0.5, len(labels) - 0.5))
    pixels = [(position - low) * width / (high - low) for position in positions]
    halves = [max(span / 2 + 2, 9) for span in widths]
    counting = all(label.isdigit() for label in labels[1:-1]) and len(labels) > 3
    level = counting or max(widths) < 24 or len(_spaced(pixels, halves)) == len(labels)
    shown, slant = _spaced(pixels, halves if level else [10] * len(labels)), 0 if level else _SLANT
    if len(shown) < len(labels) and level:  # Thinned labels may as well have room to breathe.
        shown = _spaced(pixels, [half + 4 for half in halves])
    elif len(shown) < len(labels) == len(_spaced(pixels, [_ROW_LABEL / 2] * len(labels))):
        shown, slant = range(len(labels)), 90
    settings = {
        "range": [low, high],
        "tickvals": [positions[n] for n in shown],
        "ticktext": [theme.plain(labels[n]) for n in shown],
        "tickangle": -slant,
    }
    return settings, room + round(max(widths) * math.sin(math.radians(slant)))


def _spaced(pixels: Sequence[float], halves: Sequence[float]) -> range:
    """Return the indices of every nth label, for the least n at which none touches the next."""
    for stride in range(1, len(pixels)):
        shown = range(0, len(pixels), stride)
        if all(
            pixels[b] - pixels[a] >= halves[a] + halves[b] for a, b in itertools.pairwise(shown)
        ):
            return shown
    return range(1)


def _row_labels(y: Spec, height: float) -> Spec:
    """Keep each of an axis's own labels that stands clear of the last one kept."""
    if "ticktext" not in y or "range" not in y:
        return {}
    least = _ROW_LABEL * abs(y["range"][1] - y["range"][0]) / height
    kept: list[tuple[float, str]] = []
    for value, text in zip(y["tickvals"], y["ticktext"], strict=True):
        if not kept or abs(value - kept[-1][0]) >= least:
            kept.append((value, text))
    return {"tickvals": [value for value, _ in kept], "ticktext": [text for _, text in kept]}
