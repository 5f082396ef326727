"""Builds a set of indexes on a workload's data, and counts what its commands then read.

`Testbed.replay` really runs the commands, as an application would: the plan cache is at work, and
a write changes what later commands find. So every replay starts from freshly loaded data.
`Testbed.explain` changes no data and plans each command anew.
"""

from __future__ import annotations

from dataclasses import dataclass
from random import Random
from typing import Any

import bson
from bson.codec_options import CodecOptions, DatetimeConversion
from bson.raw_bson import RawBSONDocument
from pymongo.database import Database

from .indexsets import IndexSet, given_indexes
from .workloads import Workload
from .workloads.spelling import Document

DATA_SEED, REPLAY_SEED, TOTAL = 1, 3, 900
"""With these, a replay gives the figures in `workloads/best`."""
PROFILE_BYTES = 50_000_000  # The default of 1 MB would lose the first commands.


@dataclass(frozen=True)
class Built:
    collection: str
    specification: Document
    bytes: int
    """Its size once built, before any command."""
    uses: int


@dataclass(frozen=True)
class Replay:
    by_shape: dict[str, int]
    """Keys plus documents examined, with those of each `$lookup`."""
    indexes: list[Built]

    @property
    def reads(self) -> int:
        return sum(self.by_shape.values())

    @property
    def bytes(self) -> int:
        return sum(index.bytes for index in self.indexes)

    @property
    def idle(self) -> list[Built]:
        return [index for index in self.indexes if index.uses == 0]


class Testbed:
    """A workload in a database of its own, which is replaced at will and dropped at the end."""

    __test__ = False  # Its name would have pytest collect it.

    def __init__(self, db: Database[Any], workload: Workload) -> None:
        self.db = db
        self.workload = workload
        self._given = given_indexes(workload)
        self._documents = {
            collection: [RawBSONDocument(bson.encode(document)) for document in documents]
            for collection, documents in workload.documents(Random(DATA_SEED)).items()
        }

    def __enter__(self) -> Testbed:
        return self

    def __exit__(self, *_: object) -> None:
        self.db.client.drop_database(self.db.name)

    def commands(self, seed: int = REPLAY_SEED, total: int = TOTAL) -> list[Document]:
        return self.workload.commands(Random(seed), total)

    def load(self) -> None:
        """Leaves the documents, with no index but `_id` and the text and geo ones that it needs."""
        self.db.client.drop_database(self.db.name)
        for collection, documents in self._documents.items():
            self.db[collection].insert_many(documents)
        self.build(self._given)

    def build(self, indexes: IndexSet) -> None:
        for collection, specifications in indexes.items():
            if specifications:
                self.db.command("createIndexes", collection, indexes=specifications)

    def run(self, commands: list[Document]) -> None:
        """Sends each command, and reads its cursor to the end."""
        undecoded = CodecOptions(RawBSONDocument)
        for command in commands:
            if "find" in command or "aggregate" in command:
                list(self.db.cursor_command(command, codec_options=undecoded))
            else:
                reply = self.db.command(command)
                assert "writeErrors" not in reply, reply

    def log(self, commands: list[Document]) -> bytes:
        """What the server logs of the commands on fresh data. It must log to a file here."""
        self.load()
        admin = self.db.client.admin
        with open(admin.command("getCmdLineOpts")["parsed"]["systemLog"]["path"], "rb") as log:
            log.seek(0, 2)
            slow_millis = admin.command("profile", 0, slowms=-1)["slowms"]
            try:
                self.run(commands)
            finally:
                admin.command("profile", 0, slowms=slow_millis)
            return b"".join(line for line in log if line.endswith(b"\n"))

    def replay(self, indexes: IndexSet, commands: list[Document]) -> Replay:
        """Loads the data, builds the indexes, and runs the commands under the profiler."""
        self.load()
        self.build(indexes)
        sizes = self._sizes()
        self.db.create_collection("system.profile", capped=True, size=PROFILE_BYTES)
        self.db.command("profile", 2)
        try:
            self.run(commands)
        finally:
            self.db.command("profile", 0)
        by_shape = dict.fromkeys(sorted(command["comment"] for command in commands), 0)
        for entry in self.db["system.profile"].find():
            reads = entry.get("keysExamined", 0) + entry.get("docsExamined", 0)
            if reads:
                by_shape[entry.get("originatingCommand", entry["command"])["comment"]] += reads
        uses = self._uses()
        built = []
        for collection, specifications in indexes.items():
            for index in specifications:
                place = collection, index["name"]
                built.append(Built(collection, index, sizes[place], uses[place]))
        return Replay(by_shape, built)

    def explain(self, command: Document) -> int:
        """What one command reads with the indexes that exist now.

        A `$lookup` that is a stage of its own has its own counts. Any other is in the plan's.
        """
        if "insert" in command:
            return 0
        explain = self.explained(command, "executionStats")
        first, *later = explain.get("stages", [{"$cursor": explain}])
        counts = [first["$cursor"]["executionStats"], *later]
        return sum(
            each.get("totalKeysExamined", 0) + each.get("totalDocsExamined", 0) for each in counts
        )

    def explained(self, command: Document, verbosity: str) -> Document:
        # The bounds of a plan can hold dates that a `datetime` cannot.
        any_date: CodecOptions[Document] = CodecOptions(
            datetime_conversion=DatetimeConversion.DATETIME_AUTO
        )
        return self.db.command("explain", command, verbosity=verbosity, codec_options=any_date)

    def _sizes(self) -> dict[tuple[str, str], int]:
        # Until a checkpoint, the file of a new index is all but empty.
        self.db.client.admin.command("fsync")
        return {
            (collection, name): size
            for collection in self._documents
            for name, size in self.db.command("collStats", collection)["indexSizes"].items()
        }

    def _uses(self) -> dict[tuple[str, str], int]:
        return {
            (collection, index["name"]): index["accesses"]["ops"]
            for collection in self._documents
            for index in self.db[collection].aggregate([{"$indexStats": {}}])
        }
