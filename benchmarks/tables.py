"""Markdown tables, as the docs hold them."""

from collections.abc import Iterable, Sequence
from typing import Any


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        cells = (cell if isinstance(cell, str) else f"{round(cell, 2):,.10g}" for cell in row)
        print("|", " | ".join(cells), "|", flush=True)
