"""Keyset paging."""

from .read import Page

__all__ = ["Page"]
