"""Names for the structures that the compiler discovers. Nothing here decides which nodes exist."""

from vdn.network.structure import MAX_FRAGMENT, Structure, is_face, parts

_FACES = {3: "TRIANGLE", 5: "PENTAGON", 6: "HEXAGON"}
_QUADRILATERALS = {2: "PARALLELOGRAM", 3: "TRAPEZOID", 4: "QUADRILATERAL"}  # by the number of directions
_CHAINS = {(True, 2): "U-SHAPE", (True, 3): "C-SHAPE", (False, 2): "Z-SHAPE", (False, 3): "S-SHAPE"}
_FRAGMENTS = {(1, 1, 2, 2, 2): "CHAIN", (1, 1, 1, 2, 3): "TAILED-FORK", (1, 1, 1, 1, 4): "STAR", (1, 2, 2, 3): "FLAG"}
_PAIRS = {
    "PARALLELOGRAM+TRIANGLE": "2D-PRISM",
    "PARALLELOGRAM+PARALLELOGRAM": "2D-BOX",
    "PARALLELOGRAM+PENTAGON": "2D-HOUSE",
    "TRIANGLE+TRIANGLE": "2D-PYRAMID",
}


def name_of(structure: Structure) -> str:
    """A name that similar structures share: a house's pentagon and a dodecahedron's are both PENTAGON."""
    size, directions = structure.size, len(set(structure.parallels))
    if size <= 2:
        return "LINE-SEGMENT" if size == 1 else "CORNER"
    if is_face(structure):
        return _QUADRILATERALS[directions] if size == 4 else _FACES[size]
    if size > MAX_FRAGMENT:
        faces = sorted((face for face, _ in parts(structure) if is_face(face)), key=lambda face: face.size)
        pair = "+".join(sorted(map(name_of, faces[:2])))
        return _PAIRS.get(pair, pair)
    if size == 4:
        return _FRAGMENTS[tuple(sorted(structure.degrees))]
    if max(structure.degrees) == 3:
        first, second, third = structure.turns  # of arms 0 to 1, 0 to 2 and 1 to 2
        return "Y-FORK" if first == third == -second else "ARROW"
    # Both arms of a convex chain lie on one side of the middle element, which its two joints see in opposite senses.
    middle = ({a >> 1 for a in structure.joints[0]} & {a >> 1 for a in structure.joints[1]}).pop()
    sides = [
        turn if a >> 1 == middle else -turn for (a, _), turn in zip(structure.joints, structure.turns, strict=True)
    ]
    return _CHAINS[sides[0] != sides[1], directions]
