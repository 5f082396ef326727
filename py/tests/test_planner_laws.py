"""With the whole collection as its sample, the planner must count as the server does."""

import random
import runpy

import pytest
from checks import ROOT

import keywise as kw

RECORDER = runpy.run_path(str(ROOT / "corpus/oracle/record.py"))


@pytest.mark.parametrize("multikey", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_every_plan_returns_what_the_query_does(db, seed, multikey):
    r = random.Random(seed)
    db.c.insert_many(RECORDER["document"](r, n, multikey) for n in range(300))
    indexes = RECORDER["index_set"](r, multikey)
    db.command("createIndexes", "c", indexes=indexes)
    stats = kw.analyze(db.c)
    for _ in range(40):
        query = RECORDER["query"](r, indexes, multikey)
        query.pop("collation", None)
        limit, skip = r.choice([0, 0, 5, 50]), r.choice([0, 0, 3])
        found = len(list(db.c.find(query["filter"], limit=limit, skip=skip)))
        for plan in kw.predict(None, **query, limit=limit, skip=skip, stats=stats).plans:
            assert plan.returned == found, (query, plan)
            assert max(plan.keys_examined, plan.docs_examined) >= found, (query, plan)
            assert not (plan.covered and plan.docs_examined), (query, plan)
