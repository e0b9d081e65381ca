"""A run's headline as an SVG chart: weightmap's time over the best peer's, for each workload."""

from html import escape

from peer_benchmark.catalog import WORKLOADS
from peer_benchmark.results import Column, Figures, Results
from peer_benchmark.tables import threads_text

LABEL_WIDTH = 120
PANEL_WIDTH = 340
PEER_WIDTH = 240  # That of a ratio of 1. The rest of a panel is for longer bars and the labels.
BAR_HEIGHT = 11
HEADER_HEIGHT = 92
MARGIN = 16
INK, FAINT = "#1c2128", "#59636e"
COLOURS = ("#1f6fd0", "#8fb9ea", "#59636e", "#aab2bd")  # For each number of threads.
PANELS = (("Load + first prediction", "warm", "first_ms"), ("Steady state", "steady", "steady_ms"))


def text(x: float, y: float, words: str, size: int = 12, colour: str = INK, weight: str = "normal") -> str:
    return f'<text x="{x:.1f}" y="{y}" font-size="{size}" fill="{colour}" font-weight="{weight}">{escape(words)}</text>'


def bar(x: float, y: float, width: float, colour: str, height: float = BAR_HEIGHT) -> str:
    return f'<rect x="{x}" y="{y}" width="{max(width, 1):.1f}" height="{height}" fill="{colour}"/>'


def svg(results: Results) -> str | None:
    """None if the run compared no predictions."""
    figures = Figures(results)
    counts = sorted({row["threads"] for row in results.samples if row["measure"] in ("warm", "steady")})
    series = list(zip(counts, COLOURS, strict=False))
    lefts = [MARGIN + LABEL_WIDTH + i * PANEL_WIDTH for i in range(len(PANELS))]
    shapes = [text(MARGIN, 26, "weightmap's time over the best peer's; shorter is better", 15, INK, "bold")]
    for i, (threads, colour) in enumerate(series):
        shapes += [
            bar(MARGIN + 100 * i, 40, BAR_HEIGHT, colour),
            text(MARGIN + 100 * i + 16, 50, threads_text(threads)),
        ]
    y = HEADER_HEIGHT
    for workload in WORKLOADS:
        bars = []
        for left, (_, measure, figure) in zip(lefts, PANELS, strict=True):
            for i, (threads, colour) in enumerate(series):
                if ratio := figures.compare(workload.name, Column(measure, threads, figure)).ratio:
                    top, length = y + i * (BAR_HEIGHT + 1), min(ratio, 1.25) * PEER_WIDTH
                    bars += [bar(left, top, length, colour), text(left + length + 4, top + 10, f"{ratio:.2f}", 11)]
        if bars:
            shapes += [text(MARGIN, y + 6 * len(series) + 4, workload.name, 13), *bars]
            y += len(series) * (BAR_HEIGHT + 1) + 8
    if y == HEADER_HEIGHT:
        return None
    lines = []
    for left, (title, _, _) in zip(lefts, PANELS, strict=True):
        shapes += [text(left, 80, title, 13, INK, "bold"), text(left + PEER_WIDTH - 26, 80, "best peer", 11, FAINT)]
        lines.append(bar(left + PEER_WIDTH, HEADER_HEIGHT - 6, 1, COLOURS[-1], y - HEADER_HEIGHT + 2))
    width = lefts[-1] + PANEL_WIDTH + MARGIN
    size = f'width="{width}" height="{y}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {width} {y}" font-family="sans-serif">'
    return "\n".join([opening, f'<rect {size} fill="white"/>', *lines, *shapes, "</svg>\n"])
