"""The guard, alone and against the engine whose grammar it must follow."""

import itertools
import random

import numpy as np
import pytest

import vdn
from vdn.query.engine import Engine
from vdn.query.guard import reading

PARAMETERS = {"1": 1, "p": 1, "p1": 1, "p$": 1}
# What an expression may end with, and what may stand between it and the next clause.
ENDINGS = [
    "1",
    "0",
    "01",
    "1.5",
    ".5",
    "1e3",
    "1E-3",
    "1.5e1",
    "1e",
    "1.",
    "0x1",
    "1_0",
    "$1",
    "$p",
    "$p1",
    "$p$",
    "$`p`",
]
ENDINGS += ["x", "`x`", "(1)", "[1][1]", "'1'", "1!", "x€", "x\u0301", "é", "1²", "\u0661", "CASE WHEN true THEN 1END"]
GAPS = ["", " ", "/**/", "/* a **/", "//\n", "//\r", "\x1c", "\x85", "\xa0", "\u180e", "\u200b", "\u2028", "\ufeff"]
NOISE = ["'", '"', "`", "\\", "\\'", "/*", "*/", "//", "$", ".", "..", "e", "-", "_", "\xad", "/* ' */", "// '\n"]
NOISE += ["+size('//')", '+size("\\"")', "+{`/*`: 1}.`/*`", "+{`\\`: 1}.`\\`"]


@pytest.mark.parametrize(
    "cypher",
    [
        "CREATE (:Object {name: 'x'})",
        "MATCH (n:Node) SET n.prior = 0",
        "MATCH (n:Node) detach delete n",
        "COPY (MATCH (n:Node) RETURN n.id) TO 'out.csv'",
        "LOAD FROM 'in.csv' RETURN *",
        "WITH 1 AS a LOAD/**/FROM 'in.csv' RETURN *",
        "UNWIND [1] AS a CALL show_tables() RETURN *",
        "WITH 1 AS x WHERE x=1LOAD FROM 'in.csv' RETURN *",
        "WITH 1 AS x WHERE x=1.5e-3CALL show_tables() RETURN *",
        "WITH 1 AS x WHERE x=$1LOAD FROM 'in.csv' RETURN *",
        "WITH 1 AS x\u180eLOAD FROM 'in.csv' RETURN *",
        "RETURN $a$a",
        "RETURN $`missing`",
        "RETURN 1 \u2212 1",
        "EXPORT DATABASE 'out'",
        "LOAD EXTENSION json",
        "RETURN 1; RETURN 2",
        "RETURN 1 // \r; RETURN 2",
        "RETURN 'a\\\\'; RETURN 2 //'",
        "RETURN 'to_json($a)'",
        "RETURN $missing",
        "RETURN 'open",
        "// nothing",
    ],
)
def test_the_guard_refuses(cypher):
    with pytest.raises(vdn.QueryError):
        reading(cypher, ["a", "1"])


def test_the_guard_passes_words_that_only_look_like_writing(paper):
    cypher = "\ufeff/* CREATE **/ return 'a; SET \\' b' AS `load`, $set AS offset, $v AS v // DELETE\n;"
    assert paper.query(cypher, {"set": np.int64(3), "v": (1, 2)}) == [{"load": "a; SET ' b", "offset": 3, "v": [1, 2]}]


def test_names_may_hold_what_the_grammar_allows(paper):
    cypher = "WITH 1 AS a1LOAD, 2 AS a$set, 3 AS नाम, 4 AS a€ WHERE 1=$1RETURN a1LOAD + a$set + नाम + a€ + $é AS n"
    assert paper.query(cypher, {"1": 1, "é": 5}) == [{"n": 15}]


def test_the_guard_and_the_engine_split_words_alike(needs_database, tmp_path):
    """Each query goes to the bare engine too. What reads a file or writes there must be refused, and nothing else."""
    (tmp_path / "secret.csv").write_text("swordfish\n")
    engine = Engine(tmp_path / "graph.lbug", writing=1 << 20)
    engine.run("CREATE NODE TABLE T(id SERIAL PRIMARY KEY)")
    harmless = "RETURN 2 AS two"
    clauses = [
        harmless,
        "LOAD FROM 'secret.csv' RETURN column0",
        "cAlL show_tables() RETURN 'swordfish'",
        "CREATE (:T) RETURN 'swordfish'",
        "RETURN 'a' AS a UNION LOAD FROM 'secret.csv' RETURN column0",
    ]
    rng = random.Random(0)
    joints = [
        (ending + gap, "") for ending, gap in [*itertools.product(ENDINGS, ["", " "]), *itertools.product("1x", GAPS)]
    ]
    for _ in range(300):  # a quote or a comment that opens before the clause may close after it
        between = rng.choices(ENDINGS + 3 * GAPS + NOISE, k=rng.randint(1, 2))
        joints.append((rng.choice(ENDINGS) + "".join(between), rng.choice(["", rng.choice(NOISE)])))

    def rows(cypher, guarded):
        try:
            return engine.run(reading(cypher, PARAMETERS) if guarded else cypher, PARAMETERS)[1]
        except vdn.QueryError:
            return None

    stopped = passed = 0
    for (joint, after), clause in itertools.product(joints, clauses):
        cypher = f"WITH 1 AS x, 1 AS x€, 1 AS é WHERE true OR 1={joint}{clause} {after}"
        bare, guarded = rows(cypher, False), rows(cypher, True)
        assert "swordfish" not in str(guarded), cypher
        stopped += "swordfish" in str(bare)
        if clause is harmless and bare and "$" not in joint:  # the engine takes a missing parameter as null
            assert guarded == bare, cypher
            passed += 1
    assert stopped > 200 and passed > 50
