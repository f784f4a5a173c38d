import re
from pathlib import Path

import pytest

from vdn.query import nodes_named


def blocks(page, language):
    text = (Path(__file__).parents[2] / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.mark.parametrize("page", ["queries.md", "editing.md", "testing.md"])
def test_the_examples_run(page):
    assert blocks(page, "python")
    exec(compile("\n".join(blocks(page, "python")), page, "exec"), {"__name__": "example"})


def test_the_ten_queries(paper):
    parameters = {"name": "house", "other": "box", "node": nodes_named(paper, "PARALLELOGRAM")[0]}
    counts, widest, alone, largest, neighbours, parents, built, indirect, peaks, views = (
        paper.query(cypher, parameters) for cypher in blocks("queries.md", "cypher")
    )
    assert counts[0]["object"] == "house" and widest[0]["objects"] == 4
    assert alone[0]["node"].startswith("PENTAGON") and largest[0]["node"].startswith("2D-BOX")
    assert {row["neighbour"] for row in neighbours} == set(
        paper.network.to_undirected(as_view=True)[parameters["node"]]
    )
    assert {(row["a.name"], row["b.name"]) for row in parents} == {("U-SHAPE", "CORNER")}
    assert {row["name"] for row in built} == {"2D-BOX", "2D-HOUSE", "2D-PRISM"}
    assert {row["a.name"] for row in indirect} == {"U-SHAPE", "LINE-SEGMENT"}
    assert peaks[0]["feature"]["kind"] == "angle" and peaks[0]["bin"] in (15, 16)  # a right angle
    assert views[0]["lines"] == 12
