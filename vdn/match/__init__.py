"""A scene's segments and arcs to 2D matches of the network's nodes, and those to the objects that they could show.

Figures of lines that meet: select -> partners -> extend -> evaluate, over and over, in a pool; then specialize.
Relations of lines and arcs that need not: relater -> aim -> lookup. No pose is solved here.
"""
