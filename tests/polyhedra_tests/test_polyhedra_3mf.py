"""3MF files, written from the specifications and as slicers save their projects."""

import json
import zipfile

import numpy as np
import pytest
from manifold3d import Manifold
from scipy.spatial.transform import Rotation

import polyhedra

SCHEMAS = "http://schemas.microsoft.com/3dmanufacturing"
PRUSA, BAMBU = "Metadata/Slic3r_PE_model.config", "Metadata/model_settings.config"


def block(size, at=(0, 0, 0)):
    return Manifold.cube(size).translate(at)


BLOCK, NOTCH = block((30, 20, 10)), block((20, 30, 20), (20, -5, 5))
WHOLE, NOTCHED = ((0, 0, 0), (30, 20, 10), 6000), ((0, 0, 0), (30, 20, 10), 5000)
UNITED = (0, -5, 0), (40, 25, 25), 17000


def mesh(*bodies):
    vertices, triangles = [], []
    for raw in (body.to_mesh() for body in bodies):  # in single precision, as slicers hold them
        triangles += (raw.tri_verts + len(vertices)).tolist()
        vertices += raw.vert_properties.tolist()
    points = "".join(f'<vertex x="{x}" y="{y}" z="{z}"/>' for x, y, z in vertices)
    faces = "".join(f'<triangle v1="{a}" v2="{b}" v3="{c}"/>' for a, b, c in triangles)
    return f"<mesh><vertices>{points}</vertices><triangles>{faces}</triangles></mesh>"


def thing(number, content, kind="model"):
    return f'<object id="{number}" type="{kind}">{content}</object>'


def use(number, more="", tag="item"):
    return f'<{tag} objectid="{number}" {more}/>'


def group(*components):
    return f"<components>{''.join(use(*component, tag='component') for component in components)}</components>"


def shift(x, y, z):
    return f'transform="1 0 0 0 1 0 0 0 1 {x} {y} {z}"'


def model(objects, items="", more=""):
    return (
        f'<model xmlns="{SCHEMAS}/core/2015/02" xmlns:q="{SCHEMAS}/production/2015/06" {more}>'
        f"<resources><!-- a comment -->{objects}</resources><build>{items}</build></model>"
    )


@pytest.fixture
def load(tmp_path):
    def load(root, others=None):
        link = f'<Relationship Target="/3D/Main.model" Type="{SCHEMAS}/2013/01/3dmodel"/>'
        parts = {"_rels/.rels": f"<Relationships>{link}</Relationships>", "3D/main.model": root, **(others or {})}
        with zipfile.ZipFile(tmp_path / "part.3mf", "w") as archive:
            for name, text in parts.items():
                archive.writestr(name, text)
        return polyhedra.load(tmp_path / "part.3mf")

    return load


@pytest.fixture
def project(load):
    """Loads an object of several (body, kind) volumes, as PrusaSlicer 2 saves it."""

    def project(*volumes, objects="", items=None, key="volume_type"):
        ends = np.cumsum([0, *(body.num_tri() for body, _ in volumes)])
        notes = "".join(
            f'<volume firstid="{first}" lastid="{end - 1}"><slic3rpe:text text="A"/>'
            f'<metadata type="volume" key="{key}" value="{kind}"/></volume>'
            for first, end, (_, kind) in zip(ends, ends[1:], volumes, strict=False)
        )
        root = model(thing(1, mesh(*(body for body, _ in volumes))) + objects, items or use(1))
        return load(root, {PRUSA: f'<config><object id="1">{notes}</object></config>'})

    return project


def test_transforms_compose_from_the_inside_out(load, shop):
    quarter_turn = 'transform="0 1 0 -1 0 0 0 0 1 100 0 0"'
    mirror = 'transform="1 0 0 0 1 0 0 0 -2 0 0 0"'
    objects = thing(1, mesh(BLOCK)) + thing(2, group((1, shift(5, 0, 1)))) + thing(3, group((2, mirror)))
    shop.assert_fills(load(model(objects, use(3, quarter_turn))), (80, 5, -22), (100, 35, -2), 12000)


def test_other_parts_have_their_own_ids_and_units_and_no_build(load, shop):
    inner = thing(1, mesh(block((1, 1, 1)))) + thing(2, group((1, shift(3, 0, 0))))
    others = {"3D/Objects/my part.model": model(inner, use(1, shift(50, 0, 0)), 'unit="centimeter"')}
    path = 'q:path="/3D/objects/my%20part.model"'
    for objects, item in [("", use(2, path)), (thing(2, group((2, path))), use(2))]:
        solid = load(model(thing(1, mesh(BLOCK)) + objects, use(1) + item, 'requiredextensions="q"'), others)
        shop.assert_fills(solid, (0, 0, 0), (40, 20, 10), 7000)
        assert solid.unit == "mm"


@pytest.mark.parametrize("kind", ["support", "solidsupport", "other"])
def test_supports_are_left_out(load, shop, kind):
    objects = thing(1, mesh(BLOCK)) + thing(2, mesh(NOTCH), kind) + thing(3, group((1,), (2,)), kind)
    shop.assert_fills(load(model(objects, use(1) + use(2))), *WHOLE)
    shop.assert_fills(load(model(objects, use(3))), *WHOLE)  # a group's own type does not count
    with pytest.raises(polyhedra.PolyhedronError, match="only supports"):
        load(model(objects, use(2)))


def test_items_that_are_not_printed_are_left_out_unless_all_are(load, shop):
    objects = thing(1, mesh(BLOCK)) + thing(2, mesh(NOTCH))
    shop.assert_fills(load(model(objects, use(1, 'printable="1"') + use(2, 'printable="0"'))), *WHOLE)
    shop.assert_fills(load(model(objects, use(1, 'printable="0"'))), *WHOLE)


@pytest.mark.parametrize(
    ("prusa", "bambu", "expected"),
    [
        ("ModelPart", "normal_part", UNITED),
        ("NegativeVolume", "negative_part", NOTCHED),
        ("ParameterModifier", "modifier_part", WHOLE),
        ("SupportBlocker", "support_blocker", WHOLE),
        ("SupportEnforcer", "support_enforcer", WHOLE),
        ("SeamPosition", "precise_seam_left", WHOLE),
    ],
)
def test_each_kind_of_volume_in_each_slicer(load, project, shop, prusa, bambu, expected):
    shop.assert_fills(project((BLOCK, "ModelPart"), (NOTCH, prusa)), *expected)

    path, kind = 'q:path="/3D/Objects/a.model"', "model" if bambu == "normal_part" else "other"
    meshes = {"3D/Objects/a.model": model(thing(1, mesh(BLOCK)) + thing(2, mesh(NOTCH.translate((9, 0, 0))), kind))}
    root = model(thing(3, group((1, path), (2, f"{path} {shift(-9, 0, 0)}"))), use(3))
    notes = (
        f'<config><object id="3"><part id="1" subtype="normal_part"/><part id="2" subtype="{bambu}"/></object></config>'
    )
    shop.assert_fills(load(root, meshes | {BAMBU: notes}), *expected)

    notes = json.dumps({"objects": [{"id": 3, "volumes": [{"id": 1, "type": "ModelPart"}, {"id": 2, "type": prusa}]}]})
    shop.assert_fills(load(root, meshes | {"Metadata/PrusaSlicer3_project.json": notes}), *expected)


def test_the_first_form_of_a_modifier(project, shop):
    shop.assert_fills(project((BLOCK, "0"), (NOTCH, "1"), key="modifier"), *WHOLE)


def test_volumes_that_share_a_mesh_are_told_apart_by_their_order(load, shop):
    root = model(thing(1, mesh(BLOCK)) + thing(2, group((1,), (1, shift(20, 0, 5)), (1, shift(0, 9, 0)))), use(2))
    parts = "".join(f'<part id="1" subtype="{kind}_part"/>' for kind in ("normal", "negative", "modifier"))
    shop.assert_fills(load(root, {BAMBU: f'<config><object id="2">{parts}</object></config>'}), *NOTCHED)


@pytest.mark.parametrize("name", ["anti_overhang_mesh", "cutting_mesh", "infill_mesh", "support_mesh"])
def test_curas_aids(load, shop, name):
    def noted(value, more=""):
        return f'<metadatagroup><metadata name="cura:{name}">{value}</metadata>{more}</metadatagroup>'

    first_form = f'<settings><setting key="{name}">True</setting></settings>'
    for notes, expected in [(noted("True"), WHOLE), (first_form, WHOLE), (noted("False"), UNITED)]:
        objects = thing(1, mesh(BLOCK)) + thing(2, notes + mesh(NOTCH)) + thing(3, group((1,), (2,)))
        shop.assert_fills(load(model(objects, use(1) + use(2))), *expected)
        shop.assert_fills(load(model(objects, use(3))), *expected)
    parent = thing(3, group((1,), (2,)) + noted("True", '<metadata name="mesh_node_objectid">2</metadata>'))
    objects = thing(1, mesh(BLOCK)) + thing(2, mesh(NOTCH)) + parent
    shop.assert_fills(load(model(objects, use(3))), *WHOLE)
    shop.assert_fills(load(model(objects, use(1) + f'<item objectid="2">{noted("True")}</item>')), *WHOLE)


def test_a_cutter_cuts_every_copy_of_its_own_object_and_no_other(project, shop):
    objects = thing(2, group((1,))) + thing(3, mesh(block((5, 20, 10), (33, 0, 10))))
    items = use(1) + use(2, shift(0, 50, 0)) + use(3)
    solid = project((NOTCH, "NegativeVolume"), (BLOCK, "ModelPart"), objects=objects, items=items)
    shop.assert_fills(solid, (0, 0, 0), (38, 70, 20), 11000)


@pytest.mark.parametrize("seed", range(8))
def test_flush_cutters_leave_no_skin_and_parts_no_seam(project, shop, seed):
    T = np.c_[Rotation.random(random_state=seed).as_matrix(), (110, 105, 30)]
    halves = [block((15, 20, 10)), block((15, 20, 10), (15, 0, 0))]
    cutters = [block((20, 20, 5), (10, 0, 5)), block((4, 4, 10), (3, 8, 0))]
    volumes = [(body, "ModelPart") for body in halves] + [(body, "NegativeVolume") for body in cutters]
    solid = project(*((body.transform(T), kind) for body, kind in volumes))
    expected = polyhedra.from_mesh(shop.mesh((BLOCK - cutters[0] - cutters[1]).transform(T)), "expected")
    assert len(solid.edges) == 30 and shop.apart(solid.edges, expected.edges) < 0.01


def test_a_cutter_opens_a_cavity(project, shop):
    hollow = BLOCK - block((26, 16, 6), (2, 2, 2))
    solid = project((hollow, "ModelPart"), (block((30, 20, 5), (0, 0, 5)), "NegativeVolume"))
    shop.assert_fills(solid, (0, 0, 0), (30, 20, 5), 3000 - 26 * 16 * 3)


@pytest.mark.parametrize(
    ("root", "cause"),
    [
        (model(thing(1, mesh(BLOCK)), use(1), 'xmlns:s="urn:slice" requiredextensions="q s"'), "extension urn:slice"),
        (model(thing(1, '<booleanshape objectid="2"/>'), use(1)), "booleanshape"),
        (model(thing(1, mesh(BLOCK).replace("</mesh>", "<beamlattice/></mesh>")), use(1)), "beamlattice"),
        (model(thing(1, mesh(BLOCK)), use(1) + use(2)), "no object 2"),
        (model(thing(1, mesh(BLOCK)), use(1) + use(1, 'q:path="/3D/lost.model"')), "lacks its part '3d/lost.model'"),
        (model(thing(1, mesh(BLOCK).replace('v1="1"', 'v1="-1"')), use(1)), "names a vertex"),
        (model(thing(1, group((2,))) + thing(2, group((1,))), use(1)), "contains itself"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals_name_the_cause(load, root, cause):
    with pytest.raises(polyhedra.PolyhedronError, match=cause):
        load(root)


def test_refusals_of_projects_name_the_cause(load, project):
    with pytest.raises(polyhedra.PolyhedronError, match="unknown kind 'Hologram'"):
        project((BLOCK, "ModelPart"), (NOTCH, "Hologram"))
    with pytest.raises(polyhedra.PolyhedronError, match="negative volumes leave nothing"):
        project((BLOCK, "ModelPart"), (BLOCK, "NegativeVolume"))
    for volume in (
        '<part id="7" subtype="negative_part"/>',
        '<volume firstid="12" lastid="23" subtype="negative_part"/>',
    ):
        with pytest.raises(polyhedra.PolyhedronError, match="slicer's notes"):
            load(model(thing(1, mesh(BLOCK)), use(1)), {BAMBU: f'<config><object id="1">{volume}</object></config>'})


def test_components_cannot_multiply_past_the_limit(load, monkeypatch):
    monkeypatch.setattr(polyhedra.limits, "MAX_TRIANGLES", 5000)
    doubling = "".join(thing(k + 1, group((k,), (k,))) for k in range(1, 60))
    for first, cause in [(mesh(BLOCK), "over the limit"), (mesh(), "no faces")]:
        with pytest.raises(polyhedra.PolyhedronError, match=cause):
            load(model(thing(1, first) + doubling, use(60)))
