"""A trimesh mesh or scene as a model."""

import numpy as np
import trimesh

from polyhedra.formats.model import Model, common_unit, corners_of, joined
from polyhedra.geometry import moved
from polyhedra.limits import Refusal, check_count


def flatten(model: trimesh.Trimesh | trimesh.Scene) -> Model:
    """All the triangles of a mesh or a scene graph, in its root frame."""
    if isinstance(model, trimesh.Trimesh):
        placed = [(np.eye(4), model)]
    elif isinstance(model, trimesh.Scene):
        nodes = [model.graph[node] for node in model.graph.nodes_geometry]
        placed = [(T, model.geometry[key]) for T, key in nodes if isinstance(model.geometry[key], trimesh.Trimesh)]
    else:
        raise Refusal(f"a mesh or a scene is needed, not {type(model).__name__}")
    placed = [(T, mesh) for T, mesh in placed if len(mesh.faces)]
    check_count(sum(len(mesh.faces) for _, mesh in placed))
    with np.errstate(all="ignore"):  # what is not finite is refused later
        bodies = [moved(corners_of(np.asarray(mesh.vertices), np.asarray(mesh.faces)), T) for T, mesh in placed]
    return joined(
        bodies, common_unit(text for _, mesh in placed if (text := mesh.units or model.metadata.get("units")))
    )
