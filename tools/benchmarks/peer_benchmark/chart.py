"""A run's headline as an SVG chart: weightmap's time beside the best peer's, for each workload."""

from html import escape

from peer_benchmark.catalog import WORKLOADS
from peer_benchmark.results import Column, Comparison, Figures, Results
from peer_benchmark.tables import number, threads_text

LABEL_WIDTH = 120
PANEL_WIDTH = 380
LONGEST_BAR = 190  # The rest of a panel is for the bars' labels.
BAR_HEIGHT = 15
ROW_HEIGHT = 46
TITLE_HEIGHT = 34
HEADER_HEIGHT = 66
MARGIN = 16
OURS, PEER, INK, FAINT = "#1f6fd0", "#aab2bd", "#1c2128", "#59636e"


def text(x: float, y: float, words: str, size: int = 12, colour: str = INK, weight: str = "normal") -> str:
    return f'<text x="{x:.1f}" y="{y}" font-size="{size}" fill="{colour}" font-weight="{weight}">{escape(words)}</text>'


def bar(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x}" y="{y}" width="{max(width, 1):.1f}" height="{BAR_HEIGHT}" fill="{colour}"/>'


def pair_of_bars(x: float, y: float, found: Comparison) -> list[str]:
    """Each pair has its own scale, since the workloads' times lie far apart."""
    if found.ours is None or found.best is None or found.ratio is None:
        return []
    scale = LONGEST_BAR / max(found.ours, found.best)
    below = y + BAR_HEIGHT + 2
    return [
        bar(x, y, found.ours * scale, OURS),
        text(x + LONGEST_BAR + 8, y + 12, f"{number(found.ours)} ms, {found.ratio:.2f} times", 12, OURS, "bold"),
        bar(x, below, found.best * scale, PEER),
        text(x + LONGEST_BAR + 8, below + 12, f"{number(found.best)} ms, {found.best_peer}", 11, FAINT),
    ]


def legend(y: int) -> list[str]:
    shapes = []
    x = MARGIN
    for colour, words in ((OURS, "weightmap"), (PEER, "the best peer")):
        shapes += [bar(x, y - 12, BAR_HEIGHT, colour), text(x + 21, y, words)]
        x += 40 + 7 * len(words)
    return [*shapes, text(x, y, "Shorter is better; each pair has its own scale.")]


def svg(results: Results) -> str | None:
    """None if the run compared no predictions."""
    figures = Figures(results)
    shapes = [text(MARGIN, 26, f"weightmap beside the best peer ({results.machine})", 15, INK, "bold"), *legend(52)]
    y = HEADER_HEIGHT
    for threads in sorted({row["threads"] for row in results.samples}):
        start, steady = Column("warm", threads, "first_ms"), Column("steady", threads, "steady_ms")
        rows = [(w, figures.compare(w.name, start), figures.compare(w.name, steady)) for w in WORKLOADS]
        rows = [row for row in rows if row[1].ratio is not None or row[2].ratio is not None]
        if not rows:
            continue
        left, right = MARGIN + LABEL_WIDTH, MARGIN + LABEL_WIDTH + PANEL_WIDTH
        shapes.append(text(left, y + 22, f"Load + first prediction, {threads_text(threads)}", 13, INK, "bold"))
        shapes.append(text(right, y + 22, f"Steady state, {threads_text(threads)}", 13, INK, "bold"))
        y += TITLE_HEIGHT
        for workload, first, repeated in rows:
            shapes.append(text(MARGIN, y + 20, workload.name, 13))
            shapes += pair_of_bars(left, y, first)
            shapes += pair_of_bars(right, y, repeated)
            y += ROW_HEIGHT
    if y == HEADER_HEIGHT:
        return None
    width = 2 * MARGIN + LABEL_WIDTH + 2 * PANEL_WIDTH
    size = f'width="{width}" height="{y}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {width} {y}" font-family="sans-serif">'
    return "\n".join([opening, f'<rect {size} fill="white"/>', *shapes, "</svg>\n"])
