"""Where pickles from earlier releases look for these classes."""

from ._model.deploy import Applied, Change, Changes

__all__ = ["Applied", "Change", "Changes"]
