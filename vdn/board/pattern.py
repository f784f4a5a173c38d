"""A calibration board: its squares, its markers and its frame."""

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from vdn.errors import CameraError
from vdn.support.files import PathLike
lazy from vdn.board import sheet

FEWEST_SQUARES, MOST_SQUARES = 4, 40  # along a side
SMALLEST_SQUARE = 0.5  # millimetres; a smaller number is in metres
USUAL_MARKER = 0.75  # of a square


@dataclass(frozen=True)
class Board:
    """A ChArUco board or a chessboard, held so that its top left square is black. Lengths are in millimetres.

    Its origin is the bottom left inner corner, with x to the right, y up the page and z out of the paper.

    >>> print(vdn.Board(square=24))
    ChArUco board of 10×7 squares with 4X4_250 markers
    """

    square: float
    """The side of one square, as measured on the print."""
    squares: tuple[int, int] = (10, 7)
    """How many there are across, and down: squares, not inner corners."""
    chessboard: bool = False
    """It has no markers, so all of it must show in a picture."""
    dictionary: str = "4X4_250"
    """OpenCV's name for the markers."""
    marker: float | None = None
    """The side of one marker; by default three quarters of a square."""

    def __post_init__(self) -> None:
        if not SMALLEST_SQUARE <= self.square < math.inf:
            raise CameraError(f"a square of {self.square:g} mm cannot be right: give millimetres")
        if len(self.squares) != 2 or not all(n in range(FEWEST_SQUARES, MOST_SQUARES + 1) for n in self.squares):
            raise CameraError(f"a board has from {FEWEST_SQUARES} to {MOST_SQUARES} squares each way")
        object.__setattr__(self, "squares", tuple(map(int, self.squares)))
        if not 0.4 <= self.marker_share <= 0.9:
            raise CameraError(f"a marker's side is from 0.4 to 0.9 of a square's, not {self.marker_share:.2g}")
        if not self.chessboard and len(self._markers().bytesList) < math.prod(self.squares) // 2:
            raise CameraError(f"the dictionary {self.dictionary} has too few markers for this board")

    def __str__(self) -> str:
        size = f"of {self.squares[0]}×{self.squares[1]} squares"
        return f"chessboard {size}" if self.chessboard else f"ChArUco board {size} with {self.dictionary} markers"

    @property
    def marker_share(self) -> float:
        return USUAL_MARKER if self.marker is None else self.marker / self.square

    @property
    def points(self) -> np.ndarray:
        """(rows - 1, columns - 1, 3): the inner corners in the board's frame, from the top left."""
        x, y = np.meshgrid(np.arange(self.squares[0] - 1), np.arange(self.squares[1] - 1)[::-1])
        return float(self.square) * np.stack([x, y, 0 * x], axis=2)

    def charuco(self) -> Any:
        """OpenCV's description of it, in squares.

        >>> vdn.Board(square=24).charuco().getChessboardSize()
        (10, 7)
        """
        return cv2.aruco.CharucoBoard(self.squares, 1.0, self.marker_share, self._markers())

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write a sheet to print at true scale, as a `.pdf` or a `.png`.

        >>> vdn.Board(square=24).save("board.pdf")
        """
        sheet.save(self, path, overwrite)

    def _markers(self) -> Any:
        name = "DICT_" + self.dictionary.upper().removeprefix("DICT_")
        if not hasattr(cv2.aruco, name):
            raise CameraError(f"OpenCV has no dictionary {self.dictionary!r:.40}; its names are like 4X4_250 or 6X6_50")
        return cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, name))
