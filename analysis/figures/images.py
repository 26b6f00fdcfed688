"""Kaleido turns figures into image files of their printed size, in a Chrome that it starts."""

from __future__ import annotations

import asyncio
import os
import re
import struct
import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import plotly.graph_objects as go

from ..errors import InputError, expect, one_of, wrong_type
from ..files import write_result
from .core.chart import Spec
from .core.paper import FULL_PAGE, PNG_SCALE

FORMATS = ("png", "svg", "pdf")
CSS_PIXELS_PER_INCH = 96
_PNG_HEADER_BYTES = 33
# Kaleido would shrink a PDF's figure to fit within margins of its own.
_NO_MARGINS = "<style>@page { margin: 0 } body { margin: 0 } img { display: block }</style>"


def save(figure: go.Figure, path: str | os.PathLike[str]) -> None:
    """Write a figure as a file that opens at its printed size. A PNG carries its dpi.

    Parameters
    ----------
    figure : plotly.graph_objects.Figure
        The result of any function in `figures`.
    path : str or path
        It ends in .png, .svg or .pdf.

    Raises
    ------
    InputError
        If the ending is another, Kaleido or Chrome is missing, or the file cannot be written.

    Examples
    --------
    >>> from analysis import figures, load_study, read_study
    >>> fig = figures.forest(read_study(load_study("samples/digits")), width="column")
    >>> figures.save(fig, "shifts.pdf")  # doctest: +SKIP
    """
    drawn = expect("figure", figure, go.Figure, "the result of a function in figures").to_dict()
    if not isinstance(path, str | os.PathLike):
        raise wrong_type("path", path, "a file name")
    path = Path(path)
    (content,) = images([drawn], one_of(FORMATS, path.suffix.lower()[1:], "image format"))
    write_result(path, content)


def images(figures: Sequence[Spec], image_format: str) -> list[bytes]:
    """Return each figure's image, in one of `FORMATS`."""
    try:
        import kaleido
        from kaleido.errors import ChromeNotFoundError
    except ImportError:
        fix = "Install it: pip install kaleido"
        raise InputError("Saving a figure", "it needs Kaleido", fix) from None

    class Browser(kaleido.Kaleido):  # type: ignore[misc]
        async def _return_kaleido_tab(self, tab: object) -> None:
            """Keep the page as it is. Kaleido would load Plotly again after every figure."""
            await self.tabs_ready.put(tab)

    async def image(browser: kaleido.Kaleido, figure: Spec) -> bytes:
        layout = figure["layout"]
        density = layout.get("meta", {}).get("pixels_per_inch", FULL_PAGE.pixels_per_inch)
        size = {side: layout[side] for side in ("width", "height") if side in layout}
        scale = {"png": PNG_SCALE, "svg": 1, "pdf": CSS_PIXELS_PER_INCH / density}[image_format]
        content: bytes = await browser.calc_fig(
            figure, opts={"format": image_format, "scale": scale} | size
        )
        if image_format == "svg":
            return _in_inches(content, density)
        return _with_dpi(content, scale * density) if image_format == "png" else content

    async def draw() -> list[bytes]:
        page = kaleido.PageGenerator(mathjax=False)  # MathJax would be fetched from the internet.
        page.header += _NO_MARGINS
        async with Browser(page_generator=page) as browser:
            return [await image(browser, figure) for figure in figures]

    try:
        with ThreadPoolExecutor(1) as thread:  # A notebook's own thread already runs a loop.
            return thread.submit(asyncio.run, draw()).result()
    except ChromeNotFoundError:
        fix = "Install either, or set BROWSER_PATH to one."
        raise InputError("Saving a figure", "it needs Chrome or Chromium", fix) from None


def _with_dpi(png: bytes, dpi: float) -> bytes:
    """Put a pHYs chunk after a PNG's header, which is far quicker than encoding it again."""
    per_metre = round(dpi / 0.0254)
    chunk = struct.pack(">4sIIB", b"pHYs", per_metre, per_metre, 1)
    framed = struct.pack(">I13sI", len(chunk) - 4, chunk, zlib.crc32(chunk))
    return png[:_PNG_HEADER_BYTES] + framed + png[_PNG_HEADER_BYTES:]


def _in_inches(svg: bytes, pixels_per_inch: int) -> bytes:
    def inches(side: re.Match[bytes]) -> bytes:
        return b'%s="%.4fin"' % (side[1], float(side[2]) / pixels_per_inch)

    return re.sub(rb'(width|height)="([\d.]+)"', inches, svg, count=2)


def download_script() -> str:
    """Return the JavaScript with which a browser saves the same images."""
    return Path(__file__).with_name("download.js").read_text(encoding="utf-8")
