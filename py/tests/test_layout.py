"""The package keeps to the core's types, to its own public names, and to what was released."""

import ast
import dataclasses
import pickle
import re

import pytest
from checks import ROOT

import keywise as kw

PACKAGE = ROOT / "py" / "keywise"
WIRE = {
    cls.name: {field.target.id: ast.unparse(field.annotation) for field in cls.body}
    for cls in ast.parse((PACKAGE / "_wire.pyi").read_text()).body
    if isinstance(cls, ast.ClassDef) and "TypedDict" in ast.unparse(cls.bases[0])
}
# Processes are the host's business, so the core has no reply for these.
OF_THE_HOST = {"FailedBatch", "NamedBatch", "PartsRun"}
RESULTS = [
    name
    for name in kw.__all__
    if dataclasses.is_dataclass(getattr(kw, name)) and name not in OF_THE_HOST
]
RELEASED = """
    Advice Applied Backfilled Batch Change Changes CollectionModel CreateIndex DropIndex
    Enforcement Explain Finding Inspection KeywiseError Model Page Part Parts Prediction
    ReadCounts Shape TimeKey Workload advise aio apply audit_time backfill compare diff hash_key
    hash_keys hash_parts id_range id_time inspect md5_bucket md5_int32 min_id page parse part_of
    predict pull read_explain redundant scope split time_parts to_shell
    Call parse_query
    Stats analyze Plan
    Reads ShapeReads
    run_parts FailedBatch NamedBatch PartsRun
    arrow_schema read_arrow ArrowReader AsyncArrowReader
    rehearse BuiltIndex CopiedCollection DroppedIndex Rehearsal RehearsedShape UnusedIndex
    rank_shard_keys RoutedShape ShardKeyCandidate ShardKeyRanking
    check BaselineEntry Checked Unserved
    tail
"""
PICKLED = {
    "_advise": "Advice CreateIndex DropIndex",
    "_deploy": "Applied Change Changes",
    "_errors": "KeywiseError",
    "_jobs": "Backfilled Inspection",
    "_model": "Model",
    "_page": "Page",
    "_parts": "Part Parts",
    "_plan": "Explain Prediction",
    "_reports": "Finding",
    "_stats": "Stats",
    "_time": "Batch Enforcement TimeKey",
    "_workload": "ReadCounts Reads Shape ShapeReads",
}


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_has_the_fields_and_types_of_the_cores_reply(name):
    def spelt(annotation):
        aliases = {"Scan": str(kw._plan.Scan).removeprefix("typing.")}
        return ast.unparse(ast.parse(aliases.get(annotation, annotation)))

    declared = {field.name: spelt(field.type) for field in dataclasses.fields(getattr(kw, name))}
    # Rows cross as bytes and are decoded here, and a diff keeps the model that it was given.
    rows = {"Batch": "documents", "Page": "items"}.get(name)
    replied = WIRE[name] | ({rows: "list[Any]"} if rows else {})
    # What `to_html` and `to_model` need is kept out of a report's data.
    forms = ("html", "existing", *(("junit", "github", "baseline") if name == "Checked" else ()))
    replied = {field: kind for field, kind in replied.items() if field not in forms}
    assert declared == replied | ({"model": "Model"} if name == "Changes" else {})


@pytest.mark.parametrize(
    "path", sorted((PACKAGE / "_orm").glob("*.py")), ids=lambda path: path.name
)
def test_an_orm_adapter_uses_only_what_is_public(path):
    source = path.read_text()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom):
            assert node.level < 2 and not (node.module or "").startswith("keywise"), node.module
        elif isinstance(node, ast.Import):
            assert not any(alias.name.startswith("keywise.") for alias in node.names)
    assert set(re.findall(r"\bkw\.(\w+)", source)) <= set(kw.__all__)
    assert not re.search(r"\b_?part\._", source)


def test_every_released_name_is_public_and_no_other():
    assert set(kw.__all__) == set(RELEASED.split())


@pytest.mark.parametrize(("module", "names"), PICKLED.items())
def test_a_released_pickle_finds_its_class(module, names):
    for name in names.split():
        assert pickle.loads(f"ckeywise.{module}\n{name}\n.".encode()) is getattr(kw, name)
