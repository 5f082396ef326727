"""Key models."""

from __future__ import annotations

from collections.abc import Awaitable, Iterator
from typing import TYPE_CHECKING, Any, overload

from .._core import Core, Document, Filter, Keys, as_written, core
from .._errors import KeywiseError
from .._files import FilePath, naming, read_text, write_text
from .._job import AnyDatabase, Session, on_database
from .._reports import Finding, findings
from .._time import TimeKey

if TYPE_CHECKING:
    from pymongo.asynchronous.database import AsyncDatabase
    from pymongo.database import Database

__all__ = ["CollectionModel", "Model"]


class CollectionModel:
    """The declared keys of one collection, and what follows from them."""

    def __init__(self, _core: Core) -> None:
        self._core = _core

    @property
    def name(self) -> str:
        return self._core("collection.describe")["name"]

    @property
    def indexes(self) -> list[Document]:
        """The specifications for `createIndexes`, apart from the index on `_id`."""
        return self._core("collection.describe")["indexes"]

    @property
    def shard_key(self) -> Document | None:
        """The shard key, if the model has one."""
        return self._core("collection.describe")["shard_key"]

    @property
    def components(self) -> list[str]:
        """The paths that identify a document: the primary key's parts, or else `_id`."""
        return self._core("collection.describe")["components"]

    @property
    def time(self) -> TimeKey | None:
        """The declared time key."""
        saved = self._core("collection.time")
        return TimeKey.from_json(saved) if saved else None

    def rewrite(self, filter: Filter) -> Document:
        """The filter, with its tests on the primary key and time key restated to use an index."""
        return as_written(self._core("collection.rewrite", filter=filter), filter)

    def rewrite_sort(self, sort: Keys) -> list[tuple[str, int]]:
        """The sort, with the primary key expanded into its parts."""
        return list(self._core("collection.rewrite_sort", sort=sort).items())

    def key_filter(self, document: Filter) -> Document:
        """The filter for an update or delete of this document. It reaches one shard."""
        return as_written(self._core("collection.key_filter", document=document), document)

    def upsert(self, document: Filter) -> tuple[Document, Document]:
        """The filter and update for `update_one(..., upsert=True)`, which keep the key in order."""
        upsert = as_written(self._core("collection.upsert", document=document), document)
        return upsert["filter"], upsert["update"]

    def stamp(self, document: Filter) -> Document:
        """A copy to write: with its derived fields set, and its key in the declared order."""
        return as_written(self._core("collection.stamp", document=document), document)

    def __str__(self) -> str:
        return self._core("collection.text")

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

    @classmethod
    def from_orm(cls, *classes: type) -> Model:
        """Reads document classes of MongoEngine, Beanie, ODMantic or Django. It needs no server.

        Classes that share a collection are merged.
        """
        from .._orm.declared import declarations

        return cls(core("model.declared", collections=declarations(classes)))

    def to_toml(self) -> str:
        """The model as a file's text."""
        return self._core("model.to_toml")

    def save(self, path: FilePath, *, force: bool = False) -> None:
        """Writes a model file. An existing one is replaced only with `force`."""
        write_text(path, self.to_toml(), replace=force)

    def to_script(self) -> str:
        """The mongosh script that sets up an empty database."""
        return self._core("model.describe")["script"]

    @overload
    def lint(
        self,
        db: Database[Any] | None = None,
        *,
        version: str | None = None,
        session: Session | None = None,
    ) -> list[Finding]: ...
    @overload
    def lint(
        self, db: AsyncDatabase[Any], *, session: Session | None = None
    ) -> Awaitable[list[Finding]]: ...
    def lint(
        self,
        db: AnyDatabase | None = None,
        *,
        version: str | None = None,
        session: Session | None = None,
    ) -> Any:
        """What a server of this version would refuse or do badly. The default is 8.0.

        With `db` the version is that server's, and the stored keys are read and checked too.
        """
        if db is None:
            return findings(self._core("model.lint", version=version)["findings"])
        if version is not None:
            raise KeywiseError("give `db` or `version`, not both")
        job = on_database(self._core, db, session)("model.lint_data")
        return job.then(lambda linted: findings(linted["findings"])).run_either()

    def __reduce__(self) -> tuple[Any, ...]:
        return Model.parse, (self.to_toml(),)

    def __getitem__(self, name: str) -> CollectionModel:
        return CollectionModel(self._core("model.collection", name=name))

    def __iter__(self) -> Iterator[str]:
        return iter(self._core("model.names"))

    def __len__(self) -> int:
        return len(self._core("model.names"))

    def __str__(self) -> str:
        return self._core("model.describe")["text"]

    def __repr__(self) -> str:
        return f"<Model {', '.join(self)}>"
