"""All that is measured in a picture before any model is known."""

from vdn.picture.decode import read_picture

__all__ = ["read_picture"]
