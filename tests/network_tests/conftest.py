import numpy as np
import pytest
import trimesh
from hypothesis import Phase, settings
from manifold3d import Manifold

import polyhedra
import vdn
from vdn.network.build import Builder
from vdn.testing import Projection


@pytest.fixture(scope="session")
def paper_solids():
    """The objects of Figure 1 of the network paper: two affine-equivalent prisms, a box and a house."""
    turns = 2 * np.pi * np.arange(3) / 3
    triangle = 32 * np.c_[np.cos(turns), np.sin(turns)]
    return [
        polyhedra.prism(triangle, 38, "short_prism"),
        polyhedra.prism(triangle, 95, "tall_prism"),
        polyhedra.box(72, 50, 36, "box"),
        polyhedra.prism([(0, 0), (52, 0), (52, 34), (26, 58), (0, 34)], 78, "house"),
    ]


@pytest.fixture(scope="session")
def paper(paper_solids):
    return vdn.compile_library(paper_solids)


@pytest.fixture(scope="session")
def paper_file(paper, tmp_path_factory):
    path = tmp_path_factory.mktemp("paper") / "paper.vdn"
    paper.save(path)
    return path


@pytest.fixture(scope="session")
def hinge():
    builder = Builder()
    builder.combine("CORNER", "AB AC", ("LINE-SEGMENT", "LINE-SEGMENT"))
    builder.combine("U-SHAPE", "AB BC CD", ("CORNER", "CORNER"), parallel=["AB CD"])
    builder.combine("LEAF", "AB BC CD DA", ("U-SHAPE", "CORNER"), parallel=["AB CD", "BC DA"])
    builder.combine("HINGE", "AB BC CD DA BE EF FA", ("LEAF", "LEAF"), parallel=["AB CD EF", "BC DA", "BE FA"])
    builder.specialize("FOLDED", "HINGE", angles={"BC BE": range(10, 120)})
    builder.specialize("OPEN", "HINGE", angles={"BC BE": range(120, 180)})
    return vdn.Library.from_network(builder.network)


@pytest.fixture(scope="session")
def washer():
    """A library with no figure but the bare line."""
    return vdn.compile_library({"washer": trimesh.creation.annulus(18, 40, 12, sections=48)})


@pytest.fixture(scope="session")
def mixed(washer, paper_solids):
    """A box has only figures, a washer only relations, and a bolt both."""
    mesh = (Manifold.cylinder(20, 32, 32, 6) + Manifold.cylinder(70, 15, 15, 48)).to_mesh64()
    bolt = polyhedra.from_mesh(trimesh.Trimesh(mesh.vert_properties, mesh.tri_verts), "bolt")
    return vdn.compile_library([bolt, paper_solids[2], washer.solids["washer"]])


@pytest.fixture(scope="session")
def view_of(paper):
    """One of the paper's objects, or of another library's, from above one corner."""

    def view(name, library=paper):
        forward = -np.array([0.55, 0.6, 0.58]) / np.linalg.norm([0.55, 0.6, 0.58])
        right = np.cross(forward, (0, 0, 1)) / np.hypot(*forward[:2])
        R, solid = np.array([right, np.cross(forward, right), forward]), library.solids[name]
        pose = vdn.Pose(R, (0, 0, 4.5 * solid.diameter) - R @ solid.centre)
        return Projection(solid, pose, vdn.Camera.from_focal(800, (640, 480)))

    return view


@pytest.fixture
def unshrunk():
    """A property that is meant to fail does so at its first bad example."""
    settings.register_profile("unshrunk", phases=[Phase.generate])
    settings.register_profile("before", settings.default)
    settings.load_profile("unshrunk")
    yield
    settings.load_profile("before")
