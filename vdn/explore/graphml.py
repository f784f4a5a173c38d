"""The DAG as a GraphML file."""

from xml.etree.ElementTree import ParseError

import networkx as nx

from vdn.errors import NetworkError, VdnError
from vdn.network.flat import flattened, restored
from vdn.support.files import PathLike, atomic_write, naming
lazy from vdn.api.library import Library


def write_graphml(library: Library, path: PathLike) -> None:
    flat = flattened(library.network)
    with atomic_write(path) as file:
        try:
            nx.write_graphml(flat, file, named_key_ids=True)
        except (ValueError, UnicodeError) as cause:
            raise VdnError(f"{path}: a name holds a character that XML cannot") from cause


def read_graphml(path: PathLike) -> nx.MultiDiGraph:
    """An exported network, with its attributes as `library.network` has them: to edit, or for `from_network`."""
    with naming(path, NetworkError), open(path, "rb") as file:
        try:
            flat = nx.read_graphml(file)
        except (ParseError, nx.NetworkXError, KeyError, ValueError) as cause:
            raise NetworkError(f"not valid GraphML: {cause}") from None
        return restored(flat)
