"""Key models."""

from __future__ import annotations

from collections.abc import Iterator
from typing import cast

from ._core import Core, Document, Filter, Keys, core
from ._files import FilePath, naming, read_text
from ._time import TimeKey


class CollectionModel:
    """The declared keys of one collection, and what follows from them."""

    def __init__(self, _core: Core) -> None:
        self._core = _core

    @property
    def name(self) -> str:
        return str(self._core("describe")["name"])

    @property
    def indexes(self) -> list[Document]:
        """The specifications for `createIndexes`, apart from the index on `_id`."""
        return list(self._core("describe")["indexes"])

    @property
    def shard_key(self) -> Document | None:
        """The shard key, if there is a primary key."""
        return cast("Document | None", self._core("describe")["shard_key"])

    @property
    def components(self) -> list[str]:
        """The paths that identify a document: the primary key's parts, or else `_id`."""
        return list(self._core("describe")["components"])

    @property
    def time(self) -> TimeKey | None:
        """The declared time key."""
        saved = self._core("time")
        return TimeKey.from_json(saved) if saved else None

    def rewrite(self, filter: Filter) -> Document:
        """The filter, with its tests on the primary key and time key restated to use an index."""
        return cast(Document, self._core.rewriting("rewrite", filter=filter))

    def rewrite_sort(self, sort: Keys) -> list[tuple[str, int]]:
        """The sort, with the primary key expanded into its parts."""
        return list(self._core("rewrite_sort", sort=sort).items())

    def stamp(self, document: Filter) -> Document:
        """A copy to write: with its derived fields set, and its key in the declared order."""
        return cast(Document, self._core.rewriting("stamp", document=document))

    def __str__(self) -> str:
        return str(self._core("text"))

    def __repr__(self) -> str:
        return f"<CollectionModel {self.name}>"


class Model:
    """The keys and indexes of a database's collections. `model["people"]` gives one of them."""

    def __init__(self, _core: Core) -> None:
        self._core = _core

    @classmethod
    def parse(cls, text: str) -> Model:
        """Reads a model file's text."""
        return cls(core("model.parse", text=text))

    @classmethod
    def load(cls, path: FilePath) -> Model:
        """Reads a model file."""
        with naming(path):
            return cls.parse(read_text(path))

    def __getitem__(self, name: str) -> CollectionModel:
        return CollectionModel(self._core("collection", name=name))

    def __iter__(self) -> Iterator[str]:
        return iter(list(self._core("names")))

    def __len__(self) -> int:
        return len(self._core("names"))

    def __str__(self) -> str:
        return str(self._core("report")["text"])

    def __repr__(self) -> str:
        return f"<Model {', '.join(self)}>"
