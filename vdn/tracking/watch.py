"""When to search a video for parts that are new or lost. It counts in frames, never in time."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from vdn.picture.view import View
from vdn.score.hypothesis import Box

SMALLEST = 200  # pixels: a picture is halved until its longer side is no longer
CHANGE, CHANGED = 14, 12  # grey levels by which a pixel of that changes, and how many of them may be a part
SHADOW = 0.3  # of a part's size: around it, the picture changes when it moves
WHILE_LOST, WHILE_CHANGING, WHILE_STILL = 3, 12, 50  # the most frames from one search to the next


class Thumbnail(NamedTuple):
    grey: np.ndarray  # (h, w) uint8
    pixel: int  # in those of the full picture

    @classmethod
    def of(cls, view: View) -> Thumbnail:
        image, pixel = view.full.pixels.image, 1
        grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if image.shape[2] == 3 else image[..., 0].copy()
        while max(grey.shape) > SMALLEST:
            grey, pixel = cv2.pyrDown(grey), 2 * pixel
        return cls(grey, pixel)


class Watch:
    """A change that no part accounts for brings a search at once. While searches find nothing new, they get rarer."""

    def __init__(self) -> None:
        self.searched: Thumbnail | None = None
        self.accounted: np.ndarray = np.empty((0, 0), bool)  # where parts have been since
        self.since, self.wait = 0, 1  # frames

    def is_due(self, now: Thumbnail, parts: Sequence[Box], any_lost: bool) -> bool:
        """Ask once for each frame."""
        if self.searched is None:
            return True
        self._account_for(parts, now.pixel)
        self.since += 1
        if np.count_nonzero((cv2.absdiff(now.grey, self.searched.grey) > CHANGE) & ~self.accounted) < CHANGED:
            self.wait = 1 if self.since >= self.wait else self.wait
            return self.since >= (WHILE_CHANGING if any_lost else WHILE_STILL)
        return self.since >= min(self.wait, WHILE_LOST if any_lost else WHILE_CHANGING)

    def note_search(self, now: Thumbnail, parts: Sequence[Box], found_more: bool) -> None:
        self.searched, self.accounted = now, np.zeros(now.grey.shape, bool)
        self.since, self.wait = 0, 2 if found_more else min(2 * self.wait, WHILE_CHANGING)
        self._account_for(parts, now.pixel)

    def _account_for(self, parts: Sequence[Box], pixel: int) -> None:
        for left, top, right, bottom in parts:
            margin = SHADOW * max(right - left, bottom - top)
            x0, y0, x1, y1 = (
                int(max(v / pixel, 0)) for v in (left - margin, top - margin, right + margin, bottom + margin)
            )
            self.accounted[y0 : y1 + 1, x0 : x1 + 1] = True
