"""The calls that need a server, for PyMongo's `AsyncMongoClient`.

Methods such as `Part.find` take either kind of collection, so they need no twin here.
"""

from . import _stats, _time, _updates
from ._advise import advise_async as advise
from ._arrow import read as _arrow
from ._arrow.read import read_arrow_async as read_arrow
from ._gate import check_async as check
from ._job import awaitable as _awaitable
from ._job import inspection as _inspection
from ._model import deploy as _deploy
from ._model import stamping as _stamping
from ._page.read import page_async as page
from ._partition import parts as _parts
from ._rehearse.run import rehearse_async as rehearse
from ._shard import rank_shard_keys_async as rank_shard_keys

analyze = _awaitable(_stats.analyze)
arrow_schema = _awaitable(_arrow.arrow_schema)
audit_time = _awaitable(_time.audit_time)
split = _awaitable(_parts.split)
tail = _awaitable(_updates.tail)
backfill = _awaitable(_stamping.backfill)
inspect = _awaitable(_inspection.inspect)
diff = _awaitable(_deploy.diff)
apply = _awaitable(_deploy.apply)
pull = _awaitable(_deploy.pull)

__all__ = [
    "advise",
    "analyze",
    "apply",
    "arrow_schema",
    "audit_time",
    "backfill",
    "check",
    "diff",
    "inspect",
    "page",
    "pull",
    "rank_shard_keys",
    "read_arrow",
    "rehearse",
    "split",
    "tail",
]
