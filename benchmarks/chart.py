"""Draws speed-ups as a bar chart in SVG."""

from collections.abc import Mapping, Sequence
from xml.sax.saxutils import escape

_COLOURS = ("#2a6f97", "#e09f3e")
_LEFT, _TOP, _BAR, _GAP, _PLOT_WIDTH = 130, 52, 14, 10, 460


def draw(title: str, series: Sequence[str], rows: Mapping[str, Sequence[float]]) -> str:
    """A bar for each series in each row, against a line at 1."""
    pitch = len(series) * _BAR + _GAP
    width, height = _LEFT + _PLOT_WIDTH + 50, _TOP + len(rows) * pitch + 20
    scale = _PLOT_WIDTH / max(1.0, *(value for values in rows.values() for value in values))

    def text(x: float, y: float, words: str, anchor: str = "start") -> str:
        return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'

    def box(x: float, y: float, length: float, colour: str) -> str:
        size = f'width="{length:.0f}" height="{_BAR - 2}"'
        return f'<rect x="{x:.0f}" y="{y:.0f}" {size} fill="{colour}"/>'

    parts = ['<rect width="100%" height="100%" fill="white"/>', text(_LEFT, 18, title)]
    for i, name in enumerate(series):
        parts += [box(_LEFT + 110 * i, 28, 12, _COLOURS[i]), text(_LEFT + 110 * i + 17, 38, name)]
    for row, (name, values) in enumerate(rows.items()):
        top = _TOP + row * pitch
        parts.append(text(_LEFT - 8, top + (pitch - _GAP) / 2 + 3, name, "end"))
        for i, value in enumerate(values):
            y = top + i * _BAR
            parts += [
                box(_LEFT, y, value * scale, _COLOURS[i]),
                text(_LEFT + max(value, 1) * scale + 5, y + 10, f"{value:.2f}"),
            ]
    x = _LEFT + scale
    parts.append(
        f'<path d="M{x:.0f} {_TOP - 4}V{height - 22}" stroke="black" stroke-dasharray="3"/>'
    )
    parts.append(text(x, height - 8, "faster peer", "middle"))
    frame = f'viewBox="0 0 {width} {height}" width="{width}"'
    style = 'font-family="sans-serif" font-size="12"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {frame} {style}>'
    return "\n".join([opening, *parts, "</svg>\n"])
