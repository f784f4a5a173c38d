import multiprocessing
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import trimesh
from numpy.lib.recfunctions import drop_fields

import polyhedra
import vdn
from benchmarks import workshop
from vdn.compile import appearance, compiler
from vdn.network import archive

DATA = Path(__file__).parent / "data"


def test_a_library_of_format_1_opens_whole(bench):
    library = vdn.load(DATA / "format_1.vdn")
    assert (
        list(library.solids) == ["box"]
        and library.unit == "mm"
        and len(library.network) == len(library.frozen.labels["ids"])
    )
    pose = bench.pose("box")
    [found] = library.match(bench.picture(("box", pose)), bench.camera).detections
    assert bench.error(found, pose) < 3
    assert list(library.add([bench.library.solids["ell"]]).solids) == ["box", "ell"]


def test_migration_keeps_every_array_and_adds_curves_and_spins(bench, tmp_path):
    graph = bench.library.network.copy()
    graph.nodes[next(iter(graph))]["prior"] = 0.123  # an edit that compiling again would lose
    frozen = vdn.Library.from_network(graph).frozen
    old = {name: a for name, a in frozen.arrays().items() if not name.startswith(("solids.curves", "solids.spin"))}
    with mock.patch.object(archive, "FORMAT_VERSION", 1):
        archive.write_archive(tmp_path / "old.vdn", {"labels": frozen.labels}, old)
    for path in (tmp_path / "old.vdn", DATA / "format_1.vdn"):
        library, (manifest, arrays) = vdn.load(path), archive.read_archive(path)
        assert manifest["format_version"] == 1
        for name, array in arrays.items():
            np.testing.assert_array_equal(library.frozen.arrays()[name], array)
        for solid in library.solids.values():
            assert solid.curves.tolist() == list(range(len(solid.edges))) and not solid.spin.any()
        library.save(tmp_path / "new.vdn")
        assert archive.read_archive(tmp_path / "new.vdn")[0]["format_version"] == 5
        assert list(vdn.load(tmp_path / "new.vdn").solids) == list(library.solids)


def painted_from_afar(models):
    with mock.patch.object(appearance, "DISTANCES", (6.0, 6.0)):
        return vdn.compile_library(models)


def test_format_4_gains_the_distance_of_its_views(tmp_path):
    frozen = painted_from_afar({"washer": trimesh.creation.annulus(18, 40, 12, sections=48)}).frozen
    old = frozen.arrays() | {"solids.viewpoints": drop_fields(frozen.solids["viewpoints"], "distance")}
    with mock.patch.object(archive, "FORMAT_VERSION", 4):
        archive.write_archive(tmp_path / "old.vdn", {"labels": frozen.labels}, old)
    np.testing.assert_equal(vdn.load(tmp_path / "old.vdn").frozen.arrays(), frozen.arrays())


def test_format_2_gains_stable_poses_and_sorted_classes(tmp_path):
    frozen = painted_from_afar({"washer": trimesh.creation.annulus(18, 40, 12, sections=48)}).frozen
    old = {name: a for name, a in frozen.arrays().items() if not name.startswith("solids.rests")}
    classes = np.searchsorted(frozen.index.start, np.arange(len(frozen.index.node)), "right")
    order = np.lexsort((-frozen.index.features[0], classes))
    for name in ("entries", "node", "pair", "features"):
        old[f"index.{name}"] = old[f"index.{name}"].take(order, axis=int(name == "features"))
    with mock.patch.object(archive, "FORMAT_VERSION", 2):
        archive.write_archive(tmp_path / "old.vdn", {"labels": frozen.labels}, old)
    assert not np.array_equal(old["index.features"], frozen.index.features)
    np.testing.assert_equal(vdn.load(tmp_path / "old.vdn").frozen.arrays(), frozen.arrays())


def test_format_3_keeps_its_near_symmetries_as_rivals(tmp_path):
    frozen = painted_from_afar({"gear": workshop.hardware(np.random.default_rng(0))["gear"]}).frozen
    old = {name: a for name, a in frozen.arrays().items() if not name.startswith("solids.slight")}
    with mock.patch.object(archive, "FORMAT_VERSION", 3):
        archive.write_archive(tmp_path / "old.vdn", {"labels": frozen.labels}, old)
    opened = vdn.load(tmp_path / "old.vdn").frozen
    np.testing.assert_equal({name: opened.arrays()[name] for name in old}, old)
    assert len(opened.turned_by_twins(0, np.eye(3, 4))) == len(frozen.solids["twins"]) > 0


@pytest.mark.parametrize("wrong", [-1, 5, 10**6])
def test_a_curve_out_of_order_is_refused(bench, tmp_path, wrong):
    frozen = bench.library.frozen
    curves = frozen.solids["curves"].copy()
    curves[1] = wrong
    replace(frozen, solids=frozen.solids | {"curves": curves}).save(tmp_path / "wrong.vdn")
    with pytest.raises(vdn.LibraryError, match="do not belong together"):
        vdn.load(tmp_path / "wrong.vdn")


INDICES = {
    "nodes": "size junctions parallels joint_start joints automorphism_start automorphisms object features",
    "table": "entries successor maps link",
    "occurrences": "start order line_start lines node form_start",
}


@pytest.mark.parametrize(("group", "field"), [(g, f) for g, fields in INDICES.items() for f in fields.split()])
def test_an_index_out_of_range_is_refused_whatever_the_checksums(bench, tmp_path, group, field):
    arrays = getattr(bench.library.frozen, group)
    wrong = getattr(arrays, field).copy()
    wrong.flat[0] = np.iinfo(wrong.dtype).max
    replace(bench.library.frozen, **{group: arrays._replace(**{field: wrong})}).save(tmp_path / "wrong.vdn")
    with pytest.raises(vdn.LibraryError, match="do not belong together"):
        vdn.load(tmp_path / "wrong.vdn")


def test_units_are_converted_kept_or_asked_for():
    bare, metres = polyhedra.box(3, 4, 12, "bare"), polyhedra.box(0.3, 0.4, 1.2, "declared").scaled(1, "m")

    def sizes(library):
        return library.unit, [round(solid.diameter, 6) for solid in library.solids.values()]

    assert sizes(vdn.compile_library([bare])) == (None, [13])
    assert sizes(vdn.compile_library([metres])) == ("mm", [1300])
    assert sizes(vdn.compile_library([bare, metres], unit="centimetres")) == ("cm", [13, 130])
    assert sizes(vdn.compile_library([metres]).add([bare], unit="cm")) == ("mm", [130, 1300])
    with pytest.raises(vdn.ModelError, match="bare declares no unit"):
        vdn.compile_library([bare, metres])


def test_every_bad_model_is_named_and_can_be_skipped(tmp_path):
    polyhedra.box(3, 4, 12).to_trimesh().export(tmp_path / "good.stl")
    (tmp_path / "empty.stl").touch()
    (tmp_path / "wrong.ply").write_text("not a mesh")
    with pytest.raises(vdn.ModelError, match=r"(?s)empty\.stl.*wrong\.ply"):
        vdn.compile_library(tmp_path)
    assert list(vdn.compile_library(tmp_path, skip_bad=True).solids) == ["good"]
    (tmp_path / "good.obj").touch()
    with pytest.raises(vdn.ModelError, match="would both be named 'good'"):
        vdn.compile_library(tmp_path, skip_bad=True)


def test_a_daemonic_process_compiles_without_workers(monkeypatch):
    monkeypatch.setattr(compiler, "POOLED", 1)
    monkeypatch.setitem(multiprocessing.current_process()._config, "daemon", True)
    assert list(vdn.compile_library([polyhedra.box(30, 20, 10)]).solids) == ["box"]
