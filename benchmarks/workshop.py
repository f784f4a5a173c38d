"""Seeded families of the parts that people really have: catalogue hardware, and printed, moulded and turned designs.

Lengths are millimetres. A round part's axis is z. A seed's solids depend on the order of the draws: add new ones last.
"""

from collections.abc import Iterable

import numpy as np
from manifold3d import CrossSection, JoinType, Manifold, OpType
from numpy.typing import ArrayLike
from trimesh import Trimesh

from benchmarks.solids import block, bore, extrude, profiles, regular, to_mesh

SQUARE = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)])


def rod(radius: float, height: float, at: ArrayLike = (0, 0, 0)) -> Manifold:
    return Manifold.cylinder(height, radius, radius, 72).translate(tuple(at))


def union(solids: Iterable[Manifold]) -> Manifold:
    return Manifold.batch_boolean(list(solids), OpType.Add)


def bores(radius: float, places: ArrayLike) -> Manifold:
    return union(bore(radius, x, y) for x, y in np.asarray(places).tolist())


def rounded(outline: ArrayLike, radius: float) -> CrossSection:
    """An outline with its convex corners rounded."""
    inner = CrossSection([np.asarray(outline, float)]).offset(-radius, JoinType.Miter)
    return inner.offset(radius, JoinType.Round, 2, 48)


def plate(width: float, height: float, radius: float, thickness: float) -> Manifold:
    """Centred on the z axis, with rounded corners."""
    return Manifold.extrude(rounded(SQUARE * (width / 2, height / 2), radius), thickness)


def pillow(size: ArrayLike, radius: float) -> Manifold:
    """A block that is rounded all over."""
    corners = [np.r_[xy, z] * (np.divide(size, 2) - radius) for xy in SQUARE for z in (-1, 1)]
    return Manifold.batch_hull([Manifold.sphere(radius, 24).translate(tuple(corner)) for corner in corners])


def hardware(rng: np.random.Generator) -> dict[str, Trimesh]:
    """Fourteen catalogue parts, half of them round."""

    def about(value: float) -> float:
        return value * rng.uniform(0.8, 1.2)

    a, b, c, teeth = about(44), about(40), about(48), int(rng.choice([12, 18]))
    cogs = regular(4 * teeth, 1) * np.tile([a, a, 0.84 * a, 0.84 * a], teeth)[:, None]
    slot = [(-4, 21), (-4, 16), (-11, 16), (-11, 13), (-5, 7), (5, 7), (11, 13), (11, 16), (4, 16), (4, 21)]
    bend = rounded((SQUARE + 1) * 150, 7)
    sheet = (bend - bend.offset(-3.5, JoinType.Round, 2, 48)) ^ CrossSection.square((about(66), about(44)))
    ears = [rod(about(28), 10), rod(11, 10, (-c, 0, 0)), rod(11, 10, (c, 0, 0))]
    solids = {
        "washer": rod(about(38), about(6)) - bore(about(17), 0, 0),
        "bushing": rod(about(34), about(10)) + rod(about(22), about(52)) - bore(about(13), 0, 0),
        "stepped_shaft": rod(about(13), about(105)) + rod(about(22), about(40), (0, 0, 18)),
        "flange": rod(a, about(11)) + rod(0.5 * a, about(28)) - bores(5, regular(4, 0.76 * a)) - bore(0.3 * a, 0, 0),
        "hex_bolt": extrude(regular(6, about(25)), about(17)) + rod(about(13), about(88)),
        "gear": extrude(cogs, about(14)) + rod(about(18), about(26)) - bore(about(9), 0, 0),
        "link": Manifold.batch_hull([rod(about(24), 12), rod(about(14), 12, (2 * b, 0, 0))])
        - bore(about(13), 0, 0)
        - bore(7, 2 * b, 0),
        "oval_flange": Manifold.batch_hull(ears) + rod(about(18), 26) - bores(5.5, [(-c, 0), (c, 0)]) - bore(11, 0, 0),
        "pillow_block": rod(about(28), 26, (0, 30, 0))
        + block((2.3 * c, 13, 26), (-1.15 * c, 0, 0))
        - bore(about(16), 0, 30)
        - bores(5, [(-0.9 * c, 13), (0.9 * c, 13)]).rotate((90, 0, 0)),
        "motor_plate": plate(2 * b, 2 * b, about(10), 5) - bores(4, 0.7 * b * SQUARE) - bore(about(19), 0, 0),
        "cut_plate": plate(about(100), about(52), about(8), 3)
        - bores(about(6), [(-28, -10), (-28, 10), (-2, 0)])
        - plate(about(22), 10, 4.9, 9).translate((22, -8, -1)),
        "bent_bracket": Manifold.extrude(sheet, c) - bores(6, [(22, c / 2), (42, c / 2)]).rotate((90, 0, 0)),
        "extrusion": plate(40, 40, 3, about(90))
        - union(extrude(slot, 200).translate((0, 0, -1)).rotate((0, 0, turn)) for turn in range(0, 360, 90))
        - bore(4, 0, 0),
        "housing": plate(2 * a, 1.2 * c, 7, about(32)) - plate(2 * a - 10, 1.2 * c - 10, 4, 60).translate((0, 0, 5)),
    }
    return {name: to_mesh(solid) for name, solid in solids.items()}


def _body(rng: np.random.Generator) -> Manifold:
    kind, thickness = rng.integers(8), rng.choice([rng.uniform(4, 12), rng.uniform(12, 40)])
    shapes = list(profiles(rng).values())
    outline = rounded(shapes[rng.integers(len(shapes))] * rng.uniform(0.8, 1.4, 2), rng.uniform(0.5, 4.5))
    if kind == 0:  # a frame
        return Manifold.extrude(outline - outline.offset(-rng.uniform(3, 6), JoinType.Round, 2, 48), thickness)
    if kind == 1:  # a lever
        return Manifold.batch_hull([rod(rng.uniform(7, 18), thickness, (*rng.uniform(-40, 40, 2), 0)) for _ in "abc"])
    if kind == 2:  # a moulded case
        return pillow(rng.uniform((60, 35, 18), (100, 70, 45)), rng.uniform(1.5, 7))
    if kind == 3:  # a clip
        radius = rng.uniform(28, 42)
        return (rod(radius, thickness + 6) - bore(radius * rng.uniform(0.5, 0.8), 0, 0)).trim_by_plane((0, 1, 0), -5)
    if kind == 4:
        return plate(rng.uniform(60, 110), rng.uniform(22, 70), rng.uniform(1, 9), thickness)
    return Manifold.extrude(outline, thickness)


def design(rng: np.random.Generator) -> Trimesh:
    """A body with bosses, walls, pockets, slots and bores, on any of its sides."""
    while True:
        solid = _body(rng)
        for _ in range(rng.integers(3, 10)):
            solid = solid.rotate([(0, 0, 0), (0, 0, 0), (0, 0, 90), (180, 0, 0), (90, 0, 0)][rng.integers(5)])
            low, high = np.reshape(solid.bounding_box(), (2, 3))
            size, (x, y, _) = high - low, low + (high - low) * rng.uniform(0.1, 0.9, 3)
            patch, depth = np.maximum(size[:2] * rng.uniform(0.15, 0.7, 2), 5), size[2] * rng.uniform(0.2, 0.8)
            match rng.integers(7):
                case 0:
                    radius = rng.uniform(5, 11)
                    solid = solid + rod(radius, size[2] + rng.uniform(2, 12), (x, y, low[2])) - bore(radius / 2, x, y)
                case 1:
                    wall = plate(size[0] * rng.uniform(0.4, 1), rng.uniform(3, 9), 1, size[2] + rng.uniform(4, 22))
                    solid += wall.translate(((low[0] + high[0]) / 2, y, low[2]))
                case 2:
                    solid -= plate(*patch, rng.uniform(0.5, 2.4), 200).translate((x, y, high[2] - depth))
                case 3:
                    solid -= plate(patch[0] + 6, 6, 2.9, 400).translate((x, y, -200))
                case 4:
                    radius = rng.uniform(2, 4)
                    solid = solid - bore(radius, x, y) - rod(1.8 * radius, 50, (x, y, high[2] - 3))
                case 5:
                    solid -= bores(
                        rng.uniform(2, 3.5), (low + high)[:2] / 2 + SQUARE * size[:2] * rng.uniform(0.3, 0.4)
                    )
                case _:
                    solid -= bore(min(size[:2]) * rng.uniform(0.12, 0.3), x, y)
        if len(solid.decompose()) == 1 and solid.volume() > 6e3 and (mesh := to_mesh(solid)).is_watertight:
            return mesh.apply_scale(rng.uniform(75, 130) / np.linalg.norm(mesh.extents))


def turned(rng: np.random.Generator) -> Trimesh:
    """A solid of revolution: steps and tapers, perhaps bored."""
    steps, slender = rng.integers(2, 5), rng.uniform(0.3, 1)
    radii, lengths = (
        42 * slender * rng.uniform(0.4, 1, steps),
        rng.uniform(0.4, 1.6, steps) * (125 - 100 * slender) / steps,
    )
    tops, starts = radii * rng.choice([1, 1, 1, 0.7], steps), np.cumsum(lengths) - lengths
    solid = union(
        Manifold.cylinder(length + 0.01, radius, top, 72).translate((0, 0, start))
        for length, radius, top, start in zip(lengths, radii, tops, starts, strict=True)
    )
    return to_mesh(solid - bore(tops.min() * rng.uniform(0.3, 0.7), 0, 0) if rng.random() < 0.6 else solid)


def designs(rng: np.random.Generator) -> dict[str, Trimesh]:
    """Sixteen parts, two of them turned."""
    return {f"design_{i + 1}": design(rng) if i < 14 else turned(rng) for i in range(16)}


def stock(rng: np.random.Generator) -> dict[str, Trimesh]:
    """Twelve long or thin parts, which a scratch or a slot can pass for: bars, rods, strips and plates."""
    solids = {}
    for i in range(3):
        length, side = rng.uniform(130, 200), rng.uniform(6, 13)
        solids[f"bar_{i + 1}"] = block((length, side, side * rng.choice([1, 0.6])))
        solids[f"pin_{i + 1}"] = rod(side / 2, 0.8 * length) + rod(side, 4)
        solids[f"strip_{i + 1}"] = plate(length, 2 * side, 3, 2.5) - bores(3, [(0.4 * length, 0), (-0.3 * length, 0)])
        solids[f"plate_{i + 1}"] = block((0.6 * length, rng.uniform(35, 70), rng.uniform(1, 3)))
    return {name: to_mesh(solid) for name, solid in solids.items()}


def grilles(rng: np.random.Generator) -> dict[str, Trimesh]:
    """Eight parts with rows of vents, holes or fins. Their many edges find support in any fine texture."""
    solids = {}
    for i in range(8):
        width, height, depth, pitch = rng.uniform(70, 110), rng.uniform(45, 75), rng.uniform(3, 22), rng.uniform(4, 8)
        body = plate(width, height, 3, depth) - plate(width - 5, height - 5, 2, 50).translate((0, 0, 2.5))
        step = pitch if i % 2 else rng.uniform(12, 24)
        xs, ys = (
            np.arange(8 - width / 2, rng.uniform(0, width / 2 - 8), pitch),
            np.arange(step / 2 + 4 - height / 2, height / 2 - step / 2 - 3, step),
        )
        cells = [block((pitch / 2, step - pitch / 2, 60), (x, y - step / 2, -30)) for x in xs for y in ys]
        fins = union(cells).trim_by_plane((0, 0, 1), 1).trim_by_plane((0, 0, -1), -depth - 4)
        solids[f"grille_{i + 1}"] = body + fins if i % 4 == 2 else body - union(cells)
    return {name: to_mesh(solid) for name, solid in solids.items()}
