"""Get more out of the keys a MongoDB collection already has, without losing a row."""

from . import _deploy, _jobs, _native, aio
from ._advise import Advice, CreateIndex, DropIndex, advise
from ._deploy import Applied, Change, Changes
from ._errors import KeywiseError
from ._ids import id_range, id_time, min_id
from ._jobs import Backfilled, Inspection
from ._live import blocking as _blocking
from ._model import CollectionModel, Model
from ._orm.scope import scope
from ._page import Page, page
from ._parts import Part, Parts, hash_parts, md5_bucket, md5_int32, part_of, time_parts
from ._plan import Explain, Prediction, predict, read_explain, redundant
from ._reports import Finding
from ._time import Batch, Enforcement, TimeKey
from ._values import compare, hash_key, hash_keys, parse, to_shell
from ._workload import ReadCounts, Shape, Workload

__version__ = _native.VERSION

audit_time = _blocking(_jobs.audit_time)
split = _blocking(_jobs.split)
backfill = _blocking(_jobs.backfill)
inspect = _blocking(_jobs.inspect)
diff = _blocking(_deploy.diff)
apply = _blocking(_deploy.apply)
pull = _blocking(_deploy.pull)

__all__ = [
    "Advice",
    "Applied",
    "Backfilled",
    "Batch",
    "Change",
    "Changes",
    "CollectionModel",
    "CreateIndex",
    "DropIndex",
    "Enforcement",
    "Explain",
    "Finding",
    "Inspection",
    "KeywiseError",
    "Model",
    "Page",
    "Part",
    "Parts",
    "Prediction",
    "ReadCounts",
    "Shape",
    "TimeKey",
    "Workload",
    "advise",
    "aio",
    "apply",
    "audit_time",
    "backfill",
    "compare",
    "diff",
    "hash_key",
    "hash_keys",
    "hash_parts",
    "id_range",
    "id_time",
    "inspect",
    "md5_bucket",
    "md5_int32",
    "min_id",
    "page",
    "parse",
    "part_of",
    "predict",
    "pull",
    "read_explain",
    "redundant",
    "scope",
    "split",
    "time_parts",
    "to_shell",
]
