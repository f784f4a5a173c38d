"""The loop that drives `match`, `pose` and `score` over a view: `control` runs `rounds` on each of its levels.

In a round, `figures` and `relations` each make `proposals`, and the best of those are refined.
"""
