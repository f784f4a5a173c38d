"""Questions about a library's network: typed ones here, and Cypher through `Library.query`."""

from vdn.query.alike import LookAlike, ambiguous_views, look_alikes
from vdn.query.questions import Density, Distinction, Shared, density, distinctions, nodes_named, objects_with, shared
from vdn.query.summary import summary

__all__ = [
    "Density",
    "Distinction",
    "LookAlike",
    "Shared",
    "ambiguous_views",
    "density",
    "distinctions",
    "look_alikes",
    "nodes_named",
    "objects_with",
    "shared",
    "summary",
]
