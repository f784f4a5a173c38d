"""Progress on standard error: a bar on a terminal, and a few plain lines in a log."""

import sys
import time
from collections.abc import Iterator, Sequence

from tqdm import tqdm

INTERVAL = 5.0  # seconds between lines


def tracked[T](items: Sequence[T], doing: str, noun: str, shown: bool = True) -> Iterator[T]:
    """The items, while saying how far the work on them has come, as in "reading 12 models"."""
    task = f"{doing} {len(items):,} {noun}{'s' * (len(items) != 1)}"
    if not shown:
        yield from items
    elif sys.stderr.isatty():
        yield from tqdm(items, task, unit=noun, leave=False)
    else:
        due = 0.0
        for done, item in enumerate(items):
            if time.monotonic() >= due:
                print(f"vdn: {task}: {done:,} done" if done else f"vdn: {task}", file=sys.stderr, flush=True)
                due = time.monotonic() + INTERVAL
            yield item
