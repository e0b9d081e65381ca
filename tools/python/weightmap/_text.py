"""Tables for people."""

from collections.abc import Sequence


def printable(text: str) -> str:
    """A name from a file must not act on the terminal."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def aligned(rows: Sequence[Sequence[str]], numbers_from: int) -> list[str]:
    """The columns from `numbers_from` on are aligned to the right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    pad = [str.ljust if column < numbers_from else str.rjust for column in range(len(widths))]
    return ["  ".join(pad[i](cell, widths[i]) for i, cell in enumerate(row)).rstrip() for row in cells]
