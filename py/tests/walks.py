"""Reads all of a collection through pages, batches or polls, as a user's loop would."""

from collections import Counter

import bson

import keywise as kw

MOST_STEPS = 2000
"""A loop that takes more steps than this would never end."""


def bag(rows):
    """The rows with their exact types, in no order. A time series keeps no order of fields."""
    return Counter(bson.encode(dict(sorted(row.items()))) for row in rows)


def pages(collection, sort, *, backwards=False, **options):
    """Every page, in the order of travel."""
    page = kw.page(collection, sort, last=backwards, **options)
    for _ in range(MOST_STEPS):
        yield page
        position = {"before": page.previous} if backwards else {"after": page.next}
        if not any(position.values()):
            return
        page = kw.page(collection, sort, **position, **options)
    raise AssertionError("the pages never end")


def paged(collection, sort, *, backwards=False, **options):
    """The rows of every page, in the order of the sort."""
    found = list(pages(collection, sort, backwards=backwards, **options))
    return [row for page in (reversed(found) if backwards else found) for row in page]


def batched(collection, parts, size):
    """The rows of every part, read by a worker that keeps only its JSON and a token."""
    rows = []
    for saved in (part.to_json() for part in parts):
        token = None
        while batch := next(kw.Part.from_json(saved).batches(collection, size, token), None):
            assert 0 < len(batch.documents) <= size and len(rows) < MOST_STEPS * size
            rows += batch.documents
            token = batch.token
    return rows


class Follower:
    """A tail, with all the rows that it has given."""

    def __init__(self, key, collection, **options):
        self.key, self.collection, self.options = key, collection, options
        self.rows, self.token = [], None

    def poll(self):
        batch = self.key.tail(self.collection, self.token, **self.options)
        self.rows += batch.documents
        self.token = batch.token
        return batch.documents

    def drain(self):
        for _ in range(MOST_STEPS):
            if not self.poll():
                return self.rows
        raise AssertionError("the polls never end")
