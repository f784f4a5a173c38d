"""Text that is safe to print. Names come from files, and a terminal obeys the control characters in them."""

import re
from collections.abc import Iterable, Sequence

# Controls, line and paragraph separators, and the marks that turn the direction of text round.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
WIDEST = 40  # characters that a column is padded to; a longer cell is never cut


def printable(text: object) -> str:
    """One line, with its control characters spelled out as Python spells them."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(text))


def size_text(sides: Iterable[float]) -> str:
    return " x ".join(f"{side:.4g}" if side < 9999 else f"{side:.0f}" for side in sides)


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Aligned columns. A name's control characters are spelled out, so that they do not reach the terminal."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [min(max(map(len, column)), WIDEST) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths, strict=True)).rstrip())
