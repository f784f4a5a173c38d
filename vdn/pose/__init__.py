"""Correspondences to poses: first -> complete, on segments; then pieces -> steps -> refine, on pixels.

Each of those fits by least squares, with the terms of `terms`. Users' poses are a `Pose`. The kernels' are (3, 4)
arrays [R | t] of an object that is centred and one unit across, as in `Shapes`.
"""
