"""Where pickles from earlier releases look for these classes."""

from ._partition import Part, Parts

__all__ = ["Part", "Parts"]
