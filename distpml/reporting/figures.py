"""Figures as SVG that needs no style sheet, so that the page's own can be saved and used elsewhere."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from distpml.reporting.charts import Axis, axis_over
from distpml.reporting.wording import plain

_BLUE = "#3f7fc1"
_GREY = "#8b95a1"
_COLOURS = (_BLUE, "#3a9c82", "#d07a2c")
_LEFT = 58
_TOP = 26
_RIGHT = 14
_BOTTOM = 44
_LINE = 22
_LONGEST_NAME = 30
Points = Sequence[Sequence[float]]


@dataclass(frozen=True)
class Figure:
    title: str
    width: int
    height: int
    shapes: Markup

    def svg(self, further: str = "") -> Markup:
        start = '<svg {} role="img" aria-label="{}" viewBox="0 0 {} {}" '
        start += 'font-family="sans-serif" font-size="12" fill="currentColor">'
        return (
            Markup(start).format(Markup(further), self.title, self.width, self.height)
            + self.shapes
            + Markup("</svg>")
        )

    @property
    def file(self) -> str:
        return plain(
            self.svg(f'xmlns="http://www.w3.org/2000/svg" width="{self.width}" height="{self.height}"')
        )


def plot(
    x: Axis,
    y: Axis,
    x_title: str,
    y_title: str,
    line: Points = (),
    dots: Points = (),
    guide: Points = (),
    width: int = 300,
    band: Points = (),
    series: Mapping[str, Points] | None = None,
    counts: Sequence[Sequence[int]] = (),
) -> Figure:
    """``guide`` is a dashed line: what chance, or perfection, would give.

    ``band`` has a place, a low and a high for each point. ``series`` are further lines, named in a legend,
    and ``counts`` has the number at risk in each of them, at each tick.
    """
    height = 290

    def across(share: float) -> float:
        return round(_LEFT + share / 100 * (width - _LEFT - _RIGHT), 1)

    def down(share: float) -> float:
        return round(height - _BOTTOM - share / 100 * (height - _TOP - _BOTTOM), 1)

    def placed(points: Points) -> list[tuple[float, float]]:
        return [(across(x.at(a)), down(y.at(b))) for a, b in points]

    shapes = [_text(0, 12, y_title, "start"), _text(across(50), height - 6, x_title)]
    for share, text in y.ticks:
        shapes += [_path([(_LEFT, down(share)), (across(100), down(share))], _GREY, 'opacity=".25"')]
        shapes += [_text(_LEFT - 6, down(share) + 4, text, "end")]
    step = 1 + (sum(len(text) + 1 for _, text in x.ticks) * 7 > width - _LEFT)
    shapes += [_text(across(share), down(0) + 17, text) for share, text in x.ticks[::step]]
    shapes += [
        _path(placed(guide), _GREY, 'stroke-dasharray="4 4"'),
        _path(placed(line), _BLUE, 'stroke-width="2"'),
    ]
    if band:
        outline = placed([*((a, low) for a, low, _ in band), *((a, high) for a, _, high in band[::-1])])
        through = " ".join(f"{a},{b}" for a, b in outline)
        shapes += [Markup('<polygon points="{}" fill="{}" opacity=".15"/>').format(through, _BLUE)]
    series = series or {}
    shapes += [_text(_LEFT, height + _LINE - 6, "Number at risk", "start")] * bool(counts)
    for place, ((name, points), colour) in enumerate(zip(series.items(), _COLOURS, strict=False)):
        top = height + _LINE * (place + bool(counts)) + 12
        key = [(2, top - 4), (20, top - 4)] if counts else [(_LEFT, top - 4), (_LEFT + 18, top - 4)]
        shapes += [_path(own, colour, 'stroke-width="2"') for own in (placed(points), key)]
        if counts:
            shapes += [
                _text(across(at), top, f"{n:,}") for (at, _), n in zip(x.ticks, counts[place], strict=True)
            ]
            legend = _LEFT + 10 + place * 120
            shapes += [_path([(legend, down(6)), (legend + 18, down(6))], colour, 'stroke-width="2"')]
            shapes += [_text(legend + 24, down(6) + 4, name, "start")]
        else:
            shapes += [_text(_LEFT + 24, top, name, "start")]
    below = _LINE * (len(series) + bool(counts))
    dot = Markup('<circle cx="{}" cy="{}" r="3" fill="{}" opacity=".6"/>')
    shapes += [dot.format(a, b, _BLUE) for a, b in placed(dots)]
    return Figure(f"{y_title} against {x_title}", width, height + below, Markup("").join(shapes))


def calibration_plot(points: Points, x_title: str, y_title: str, are_chances: bool = True) -> Figure:
    """Each point has a mean prediction, what was observed and, if known, the ends of its interval."""
    reach = axis_over([value for point in points for value in point[:4]] + [0] * are_chances)
    line = [point[:2] for point in points]
    band = [(point[0], point[2], point[3]) for point in points if len(point) > 2]
    diagonal = [(reach.low, reach.low), (reach.high, reach.high)]
    return plot(reach, reach, x_title, y_title, line, line, diagonal, band=band)


def bars(title: str, lines: Sequence[tuple[str, float, str]]) -> Figure:
    """Each line has a name, a size and the words beside its bar."""
    shapes = [_text(0, 12, title, "start")]
    longest = max([size for _, size, _ in lines] + [1e-30])
    for place, (name, size, words) in enumerate(lines):
        top = _TOP + place * _LINE
        length = round(260 * max(size, 0) / longest, 1)
        shapes += [_text(210, top + 11, name[:_LONGEST_NAME] + "…" * (len(name) > _LONGEST_NAME), "end")]
        shapes += [
            Markup('<rect x="218" y="{}" width="{}" height="14" fill="{}"/>').format(top, length, _BLUE)
        ]
        shapes += [_text(224 + length, top + 11, words, "start")]
    return Figure(title, 680, _TOP + _LINE * len(lines), Markup("").join(shapes))


def _text(x: float, y: float, text: str, anchor: str = "middle") -> Markup:
    return Markup('<text x="{}" y="{}" text-anchor="{}">{}</text>').format(x, y, anchor, text)


def _path(points: Iterable[tuple[float, float]], colour: str, style: str) -> Markup:
    through = " ".join(f"{x},{y}" for x, y in points)
    return Markup('<polyline points="{}" fill="none" stroke="{}" {}/>').format(through, colour, Markup(style))
