"""GROPER, from Jacobs' "Grouping for Recognition": convex groups, and how likely they are to share an object."""

from vdn.group.convex import Groups, convex_groups
from vdn.group.likelihood import affinities, likelihoods, triple_likelihoods
from vdn.group.parameters import Parameters
from vdn.group.picture import group_picture
from vdn.group.ranking import ranked_pairs

__all__ = [
    "Groups",
    "Parameters",
    "affinities",
    "convex_groups",
    "group_picture",
    "likelihoods",
    "ranked_pairs",
    "triple_likelihoods",
]
