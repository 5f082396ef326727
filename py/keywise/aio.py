"""The calls that need a server, for PyMongo's `AsyncMongoClient`.

Methods such as `Part.find` take either kind of collection, so they need no twin here.
"""

from . import _deploy, _jobs
from ._advise import advise_async as advise
from ._live import awaitable as _awaitable
from ._page import page_async as page

audit_time = _awaitable(_jobs.audit_time)
split = _awaitable(_jobs.split)
backfill = _awaitable(_jobs.backfill)
inspect = _awaitable(_jobs.inspect)
diff = _awaitable(_deploy.diff)
apply = _awaitable(_deploy.apply)
pull = _awaitable(_deploy.pull)

__all__ = ["advise", "apply", "audit_time", "backfill", "diff", "inspect", "page", "pull", "split"]
