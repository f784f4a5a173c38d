"""Property tests for libraries and for match extension: Hypothesis strategies, and checkers that use them.

A checker raises AssertionError, with the smallest failing example, if its property does not hold.
"""

try:
    import hypothesis  # noqa: F401
except ModuleNotFoundError as cause:
    raise ModuleNotFoundError("vdn.testing needs Hypothesis: install vdn with its `testing` extra") from cause

from vdn.testing.extension import PROPERTIES, check_extension
from vdn.testing.library import check_agreement, check_network, check_posteriors, check_recognition
from vdn.testing.matches import conflicting_pairs, match_pairs, matches
from vdn.testing.networks import networks
from vdn.testing.pairs import related_pairs
from vdn.testing.projection import Projection
from vdn.testing.relations import check_lookup, check_similarity
from vdn.testing.scenes import cameras, poses, projections, round_solids, solids

__all__ = [
    "PROPERTIES",
    "Projection",
    "cameras",
    "check_agreement",
    "check_extension",
    "check_lookup",
    "check_network",
    "check_posteriors",
    "check_recognition",
    "check_similarity",
    "conflicting_pairs",
    "match_pairs",
    "matches",
    "networks",
    "poses",
    "projections",
    "related_pairs",
    "round_solids",
    "solids",
]
