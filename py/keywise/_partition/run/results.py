"""What a run gives its function, and its caller."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from bson.raw_bson import RawBSONDocument

from ..._arrow.decoder import Decoder, pyarrow
from ..._errors import KeywiseError
from ..._job import SyncCollection
from ..._reports import Finding

if TYPE_CHECKING:
    import pyarrow as pa

__all__ = ["FailedBatch", "NamedBatch", "PartsRun"]


@dataclass(frozen=True)
class NamedBatch:
    """Some documents. If it comes again, it has the same `name` and starts at the same key."""

    name: str
    keys: str
    documents: list[Any] = field(repr=False)
    collection: SyncCollection = field(repr=False)
    """The collection that it is from, on the worker's own client."""

    def __iter__(self) -> Iterator[Any]:
        return iter(self.documents)

    def to_arrow(self, schema: pa.Schema) -> pa.Table:
        """The documents as `read_arrow` would give them. The run must have `raw=True`."""
        if not all(isinstance(document, RawBSONDocument) for document in self.documents):
            raise KeywiseError("`to_arrow` needs the server's own bytes; give run_parts raw=True")
        decoder = Decoder.of(schema)
        rows = b"".join(document.raw for document in self.documents)
        return pyarrow().Table.from_batches(decoder.decode(rows), decoder.schema)


@dataclass(frozen=True)
class FailedBatch:
    """A batch that used up its retries. If it could not be read, `keys` are its whole part's."""

    name: str
    keys: str
    error: str
    traceback: str = field(repr=False)

    def __str__(self) -> str:
        return f"batch {self.name} ({self.keys}): {self.error}"


@dataclass(frozen=True)
class PartsRun:
    """A finished job. The counts take in its earlier runs, but `retries` and `findings` do not."""

    parts: int
    batches: int
    documents: int
    retries: int
    findings: list[Finding]

    def __str__(self) -> str:
        counts = f"Documents: {self.documents:,}. Batches: {self.batches:,}. Parts: {self.parts:,}."
        return "\n".join([*map(str, self.findings), counts])
