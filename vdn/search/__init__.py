"""One picture, from pixels to detections: the loop that drives `lines`, `match` and `verify`."""
