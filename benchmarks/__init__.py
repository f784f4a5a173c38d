"""Scenes with exact poses, a scorer and a peer. Run each from the repository's root with `python -m`."""
