"""Files as they are saved, and files that must be refused."""

import struct
import sys
from pathlib import Path

import numpy as np
import pytest
import trimesh

import polyhedra
from polyhedra import limits

OUTLINE = [(80, 0), (80, 20), (30, 20), (30, 55), (0, 55), (0, 0)]  # a fan from its first corner is wrong
POINTS = [(x, y, z) for z in (0, 50) for x, y in OUTLINE]
POLYGONS = [[0, 5, 4, 3, 2, 1], [6, 7, 8, 9, 10, 11], *([a, (a + 1) % 6, (a + 1) % 6 + 6, a + 6] for a in range(6))]


def rows(items, prefix=""):
    return "".join(prefix + " ".join(map(str, item)) + "\n" for item in items)


def ply_header(form):
    return (
        f"ply\nformat {form} 1.0\ncomment café\nelement vertex 12\nproperty float x\nproperty float y\n"
        "property float z\nelement face 8\nproperty list uchar int vertex_indices\nend_header\n"
    )


def binary_ply(form, order):
    faces = b"".join(struct.pack(f"{order}B{len(polygon)}i", len(polygon), *polygon) for polygon in POLYGONS)
    return ply_header(form).encode() + np.array(POINTS, order + "f4").tobytes() + faces


def exported(kind):
    data = polyhedra.prism(OUTLINE, 50).to_trimesh().export(file_type=kind)
    return data.encode() if isinstance(data, str) else data


COUNTED = rows([len(polygon), *polygon] for polygon in POLYGONS)
TEXTS = {
    "a.obj": "mtllib absent.mtl\n" + rows(POINTS, "v ") + rows(([k + 1 for k in p] for p in POLYGONS), "f "),
    "relative.obj": rows(POINTS, "v \\\n") + rows(([f"{k - 12}//1" for k in p] for p in POLYGONS), "f "),
    "a.off": "OFF\n# a comment\n12 8 0\n\n" + rows(POINTS) + COUNTED,
    "a.ply": ply_header("ascii") + rows(POINTS) + COUNTED,
}
FILES = {
    **{name: lambda text=text: text.encode() for name, text in TEXTS.items()},
    "little.ply": lambda: binary_ply("binary_little_endian", "<"),
    "big.ply": lambda: binary_ply("binary_big_endian", ">"),
    "triangles.ply": lambda: exported("ply"),
    "binary.STL": lambda: exported("stl"),
    "solid.stl": lambda: b"solid" + exported("stl")[5:] + b"\0\0",
    "text.stl": lambda: exported("stl_ascii"),
    "a.glb": lambda: exported("glb"),
    "a.3mf": lambda: exported("3mf"),
}


def saved(folder, name, data):
    (folder / name).write_bytes(data)
    return folder / name


def assert_is_the_ell(solid):
    ell = polyhedra.prism(OUTLINE, 50)
    np.testing.assert_allclose(solid.edges, ell.edges, atol=1e-6)
    assert solid.to_trimesh().area == pytest.approx(ell.to_trimesh().area)


def assert_refused(path, cause):
    with pytest.raises(polyhedra.PolyhedronError, match=cause) as error:
        polyhedra.load(path)
    assert str(error.value).startswith(f"{path}: ") and "\n" not in str(error.value)


@pytest.mark.parametrize("name", FILES)
def test_every_format(tmp_path, name):
    solid = polyhedra.load(saved(tmp_path, "части " + name, FILES[name]()))
    assert_is_the_ell(solid)
    assert (solid.name, solid.unit) == ("части " + name[:-4], {"a.glb": "m", "a.3mf": "mm"}.get(name))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", [*TEXTS, "text.stl"])
def test_text_saved_on_windows(tmp_path, name, encoding):
    text = FILES[name]().decode().replace("\n", "\r\n")
    assert_is_the_ell(polyhedra.load(saved(tmp_path, name, text.encode(encoding))))


@pytest.mark.parametrize("name", [*TEXTS, "text.stl"])
def test_text_whose_lines_end_in_carriage_returns(tmp_path, name):
    text = "# a first comment\n" * name.endswith(".off") + FILES[name]().decode()
    assert_is_the_ell(polyhedra.load(saved(tmp_path, name, text.replace("\n", "\r").encode())))


@pytest.mark.parametrize("start", ["# from C:\\parts", "mtllib C:\\parts", "o ell", "usemtl a # b", "vn 0 0 1 # c"])
@pytest.mark.parametrize("name", ["a.obj", "relative.obj"])
def test_a_backslash_continues_only_a_vertex_or_a_face(tmp_path, start, name):
    text = TEXTS[name].replace("\nv ", f"\n{start}\\\nv ").replace("\nf ", " # d\\\nf \\ \n")
    assert_is_the_ell(polyhedra.load(saved(tmp_path, name, text.encode())))


@pytest.mark.parametrize(
    ("name", "low", "high", "volume"),
    [
        ("backslash.obj", (0, 0, 0), (30, 20, 10), 6000),
        ("cr.stl", (0, 0, 0), (30, 20, 10), 6000),
        ("prusa_negative.3mf", (0, 0, 0), (30, 20, 10), 5000),
        ("support.3mf", (0, 0, 0), (30, 20, 10), 6000),
        ("partnumber.3mf", (0, 0, 0), (60, 20, 15), 12000),
        ("item_path_mixed.3mf", (0, -5, 0), (40, 25, 25), 17000),
        ("quantized.glb", (0, 0, 0), (0.03, 0.02, 0.01), 6e-6),
        ("sparse.glb", (0, 0, 0), (50, 20, 10), 10000),
    ],
)
def test_the_sample_files(shop, name, low, high, volume):
    shop.assert_fills(polyhedra.load(Path(__file__).with_name("data") / name), low, high, volume)


@pytest.mark.parametrize("name", FILES)
def test_truncated_files(tmp_path, name):
    data = FILES[name]()
    for share in (0.02, 0.3, 0.5, 0.8, 0.97):
        assert_refused(saved(tmp_path, name, data[: int(share * len(data))]), "truncated|no faces")


@pytest.mark.parametrize("name", FILES)
def test_damaged_files_load_or_are_refused(tmp_path, name):
    data, rng, refused = np.frombuffer(FILES[name](), np.uint8), np.random.default_rng(0), 0
    for _ in range(25):
        damaged = data.copy()
        damaged[rng.integers(len(data), size=6)] = rng.choice(data, 6)
        try:
            assert np.isfinite(polyhedra.load(saved(tmp_path, name, damaged.tobytes())).edges).all()
        except polyhedra.PolyhedronError:
            refused += 1
    assert refused > 0


def test_other_bad_files(tmp_path):
    assert_refused(tmp_path / "absent.stl", "No such file")
    assert_refused(tmp_path, "not a file")
    assert_refused(saved(tmp_path, "a.sldprt", b"part"), "unknown format")
    for suffix in polyhedra.MESH_SUFFIXES:
        assert_refused(saved(tmp_path, "empty" + suffix, b""), "empty")
        assert_refused(saved(tmp_path, "page" + suffix, b"<html>Not found</html>"), "truncated|no faces|cascadio")
    assert_refused(saved(tmp_path, "nan.obj", TEXTS["a.obj"].replace("80", "nan", 1).encode()), "not finite")
    assert_refused(saved(tmp_path, "far.obj", (TEXTS["a.obj"] + "f 1 2 13\n").encode()), "names a vertex")


@pytest.mark.parametrize("name", FILES)
def test_the_triangle_limit(tmp_path, monkeypatch, name):
    path = saved(tmp_path, name, FILES[name]())
    monkeypatch.setattr(limits, "MAX_TRIANGLES", 19)
    assert_refused(path, "20 triangles, over the limit of 19")


def test_a_heap_of_triangles_is_refused():
    heap = trimesh.Trimesh(np.random.default_rng(0).random((30_000, 3)), np.arange(30_000).reshape(-1, 3))
    with pytest.raises(polyhedra.PolyhedronError, match="not closed"):
        polyhedra.from_mesh(heap, "heap")


def step_file():
    """The ell as a faceted boundary representation, in inches."""
    entities = []

    def add(text):
        entities.append(f"#{len(entities) + 1}={text};")
        return f"#{len(entities)}"

    def triple(kind, values):
        return add(f"{kind}('',({','.join(f'{value:.1f}' for value in values)}))")

    points, faces = [triple("CARTESIAN_POINT", point) for point in POINTS], []
    for polygon in POLYGONS:
        corners = np.array(POINTS)[polygon]
        normal = triple("DIRECTION", np.sign(np.cross(corners, np.roll(corners, -1, axis=0)).sum(axis=0)))
        along = triple("DIRECTION", np.sign(corners[1] - corners[0]))
        plane = add("PLANE(''," + add(f"AXIS2_PLACEMENT_3D('',{points[polygon[0]]},{normal},{along})") + ")")
        loop = add(f"POLY_LOOP('',({','.join(points[k] for k in polygon)}))")
        faces.append(add("FACE_SURFACE('',(" + add(f"FACE_OUTER_BOUND('',{loop},.T.)") + f"),{plane},.T.)"))
    body = add("FACETED_BREP(''," + add(f"CLOSED_SHELL('',({','.join(faces)}))") + ")")
    millimetre = add("(LENGTH_UNIT()NAMED_UNIT(*)SI_UNIT(.MILLI.,.METRE.))")
    measure = add(f"LENGTH_MEASURE_WITH_UNIT(LENGTH_MEASURE(25.4),{millimetre})")
    exponents = add("DIMENSIONAL_EXPONENTS(1.,0.,0.,0.,0.,0.,0.)")
    inch = add(f"(CONVERSION_BASED_UNIT('INCH',{measure})LENGTH_UNIT()NAMED_UNIT({exponents}))")
    space = add(
        f"(GEOMETRIC_REPRESENTATION_CONTEXT(3)GLOBAL_UNIT_ASSIGNED_CONTEXT(({inch}))REPRESENTATION_CONTEXT('',''))"
    )
    shape = add(f"FACETED_BREP_SHAPE_REPRESENTATION('',({body}),{space})")
    application = add("APPLICATION_CONTEXT('')")
    product = add("PRODUCT('ell','ell','',(" + add(f"PRODUCT_CONTEXT('',{application},'')") + "))")
    version = add(f"PRODUCT_DEFINITION_FORMATION('','',{product})")
    context = add(f"PRODUCT_DEFINITION_CONTEXT('',{application},'design')")
    definition = add(f"PRODUCT_DEFINITION('','',{version},{context})")
    add("SHAPE_DEFINITION_REPRESENTATION(" + add(f"PRODUCT_DEFINITION_SHAPE('','',{definition})") + f",{shape})")
    header = "FILE_DESCRIPTION((''),'2;1');FILE_NAME('','',(''),(''),'','','');FILE_SCHEMA(('AUTOMOTIVE_DESIGN'));"
    return "\n".join(
        ["ISO-10303-21;", "HEADER;", header, "ENDSEC;", "DATA;", *entities, "ENDSEC;", "END-ISO-10303-21;"]
    )


def test_step_arrives_in_metres(tmp_path, capfd):
    pytest.importorskip("cascadio")
    solid = polyhedra.load(saved(tmp_path, "ell.step", step_file().encode()))
    assert solid.unit == "m"
    np.testing.assert_allclose(solid.edges / 0.0254, polyhedra.prism(OUTLINE, 50).edges, atol=1e-4)
    assert_refused(saved(tmp_path, "cut.stp", step_file()[:-200].encode()), "truncated")
    assert capfd.readouterr().out == ""


def test_what_the_step_reader_prints_becomes_a_warning_or_the_cause(tmp_path, capfd, caplog):
    pytest.importorskip("cascadio")
    path = saved(tmp_path, "ell.step", step_file().replace("DATA;", "DATA;\n#900=VERTEX_POINT('',#901);").encode())
    assert len(polyhedra.load(path).lines) == 18
    (warning,) = caplog.messages
    assert warning.startswith(f"{path}: ") and "Unresolved Reference" in warning and warning.isprintable()
    assert_refused(saved(tmp_path, "bare.step", b"ISO-10303-21;END-ISO-10303-21;"), "expecting HEADER")
    print("results")
    assert tuple(capfd.readouterr()) == ("results\n", "")


def test_step_without_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "cascadio", None)
    assert_refused(saved(tmp_path, "ell.step", step_file().encode()), "pip install cascadio")


def test_units():
    spellings = {"MM": "mm", " Millimetres": "mm", "meters": "m", "in.": "inch", "Inches": "inch", "µm": "um"}
    assert {text: polyhedra.unit_name(text) for text in spellings} == spellings
    with pytest.raises(polyhedra.PolyhedronError, match="unknown unit"):
        polyhedra.unit_name("ms")
    mesh = polyhedra.box(3, 2, 1).scaled(2, "inch").to_trimesh()
    assert [polyhedra.from_mesh(mesh, "box", unit).unit for unit in (None, "feet")] == ["inch", "foot"]
