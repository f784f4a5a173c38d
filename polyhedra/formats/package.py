"""The zip archive that holds a 3MF file's parts."""

import io
import posixpath
import zipfile
from typing import Any
from urllib.parse import unquote

from lxml import etree

from polyhedra.limits import Refusal, check_bytes, check_count

type Element = Any  # of lxml, which has no types

_RELATIONSHIPS, _USUAL_ROOT = "_rels/.rels", "3d/3dmodel.model"


def part_name(path: str) -> str:
    """One spelling for a part's name, in which case and percent signs make no difference."""
    return posixpath.normpath(unquote(path).replace("\\", "/")).lstrip("/").lower()


class Package:
    def __init__(self, data: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(data))
        check_bytes(sum(member.file_size for member in self._archive.infolist()))
        self.names = {part_name(name): name for name in self._archive.namelist()}
        self._triangles = 0

    def read(self, name: str) -> bytes:
        if name not in self.names:
            raise Refusal(f"the file is truncated or damaged: it lacks its part {name!r}")
        return self._archive.read(self.names[name])

    def xml(self, name: str, lenient: bool = False) -> Element:
        data = self.read(name)
        self._triangles += data.count(b"<triangle ")
        check_count(self._triangles)  # before a tree is built of them
        parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True, recover=lenient)
        return etree.fromstring(data, parser)

    def root(self) -> str:
        """The name of the model part whose build counts."""
        links = self.xml(_RELATIONSHIPS) if _RELATIONSHIPS in self.names else []
        targets = (link.get("Target") for link in links if link.get("Type", "").endswith("/3dmodel"))
        return part_name(next(targets, _USUAL_ROOT))
