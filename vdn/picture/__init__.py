"""All that is measured in a picture before any model is known.

decode -> view (undistorted, as a pyramid) -> edgels -> segments -> salience -> joins and split -> scene -> junctions
edgels -> arcs; the scene and the arcs -> elements -> field
"""

from vdn.picture.decode import read_picture

__all__ = ["read_picture"]
