"""Proves a change of indexes on a copy of the data."""
