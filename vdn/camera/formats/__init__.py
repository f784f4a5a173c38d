"""A reader for each program's calibrations. Each restates them in OpenCV's names, order and pixel origin.

A reader returns a document for each camera in the file, or none if the file is not of its format. It passes on the
fields that it does not know, to be checked with the rest.
"""

from vdn.camera.fields import Document
from vdn.camera.formats import bop, kalibr, matlab, nerfstudio, open3d, realsense

_READERS = (bop.read, kalibr.read, matlab.read, nerfstudio.read, open3d.read, realsense.read)


def cameras(document: Document) -> list[Document]:
    """The cameras in a file: one, or one for each picture."""
    return next(filter(None, (read(document) for read in _READERS)), [document])
