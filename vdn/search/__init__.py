"""The loop that drives `match`, `pose` and `score` over a view: `control` runs `rounds` on each of its levels."""
