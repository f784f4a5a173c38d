"""Matches to poses: first -> complete, from a figure, or align, from a view; then pieces -> steps -> refine.

Each of those fits by least squares, with the terms of `terms`. Users' poses are a `Pose`. The kernels' are (3, 4)
arrays [R | t] of an object that is centred and one unit across, as in `Shapes`.
"""
