"""Where pickles from earlier releases look for these classes."""

from ._job.inspection import Inspection
from ._model.stamping import Backfilled

__all__ = ["Backfilled", "Inspection"]
