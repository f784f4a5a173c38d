"""A scene's segments to 2D matches of the network's nodes, and those to the objects that they could show.

select -> extend -> evaluate, over and over, in a pool; then specialize. No pose is solved here.
"""
