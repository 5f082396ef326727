"""The calls that need a server, for PyMongo's `AsyncMongoClient`.

Methods such as `Part.find` take either kind of collection, so they need no twin here.
"""

from . import _jobs
from ._live import awaitable as _awaitable

audit_time = _awaitable(_jobs.audit_time)
split = _awaitable(_jobs.split)
backfill = _awaitable(_jobs.backfill)
inspect = _awaitable(_jobs.inspect)

__all__ = ["audit_time", "backfill", "inspect", "split"]
