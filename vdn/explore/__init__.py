"""Pictures of a network: one page to explore it in, and GraphML for other tools."""

from vdn.explore.graphml import write_graphml
from vdn.explore.page import write_page

__all__ = ["write_graphml", "write_page"]
