"""How likely each line and arc is to belong to a part. That orders the search, and is no evidence for a pose."""

import numpy as np

from vdn.picture.setting import SETTING, settings_of
from vdn.picture.view import Level
from vdn.score.layers import Perceptron

TRUST = 0.6  # in the screen's log odds, against the finder's: users' parts and benches are not those it was fitted on
BOLDER = 0.3  # log odds, since many of the parts there were strangers
LEAST, MOST = 0.005, 0.9


def belonging(level: Level, elements: np.ndarray, screen: Perceptron) -> np.ndarray:
    """A probability for each of a level's `ELEMENT`s."""
    settings = settings_of(elements, level.scene.joined, level.pixels, level.commonness)
    log_odds = TRUST * screen.log_odds(settings) + (1 - TRUST) * settings[:, SETTING.index("log_odds")] + BOLDER
    return np.clip(1 / (1 + np.exp(-log_odds, dtype=float)), LEAST, MOST)
