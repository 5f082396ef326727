"""The server that a command names. With none named, nothing connects."""

from __future__ import annotations

import argparse
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from .._errors import KeywiseError
from .._uri import client_for
from .output import print_notice

if TYPE_CHECKING:
    from pymongo import MongoClient
    from pymongo.collection import Collection
    from pymongo.database import Database


def add_uri(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--uri", help="the server (default: $MONGODB_URI)")


def add_database(parser: argparse.ArgumentParser, what: str = "the database") -> None:
    parser.add_argument("database", nargs="?", help=f"{what} (default: the one in the URI)")
    parser.add_argument("--db", metavar="NAME", help="the same, as a flag")
    add_uri(parser)


def uri_of(args: argparse.Namespace) -> str | None:
    return args.uri or os.environ.get("MONGODB_URI")


@contextmanager
def connected(args: argparse.Namespace) -> Iterator[MongoClient[Any]]:
    """A client whose failures become one line that holds no password."""
    from pymongo import MongoClient
    from pymongo.errors import ConnectionFailure, InvalidName, OperationFailure, PyMongoError

    uri = uri_of(args)
    if not uri:
        raise KeywiseError("this needs a server; give --uri, or set MONGODB_URI")
    client: MongoClient[Any] = client_for(uri, MongoClient, print_notice)
    try:
        with client:
            client.admin.command("ping")
            yield client
    except KeywiseError as error:
        # A write that the connection broke under keeps its words, and the steps that finished.
        if isinstance(error, ConnectionFailure):
            raise KeywiseError(
                error.message, "connection", error.hint, finished=error.finished
            ) from None
        raise
    except ConnectionFailure as cause:
        reason = re.split(r" \(configured timeouts|, Timeout:|, full error", str(cause))[0]
        raise KeywiseError(f"cannot reach the server: {reason}", "connection") from None
    except OperationFailure as cause:
        reason = (cause.details or {}).get("errmsg", "no reason given")
        raise KeywiseError(
            f"cannot log in: {reason}", "connection", server_code=cause.code
        ) from None
    except InvalidName as cause:
        raise KeywiseError(str(cause)) from None
    except PyMongoError as cause:
        raise KeywiseError(f"cannot connect: {cause}", "connection") from None


@contextmanager
def collection(args: argparse.Namespace, namespace: str) -> Iterator[Collection[Any]]:
    """A collection named as `db.coll`."""
    database, _, name = namespace.partition(".")
    if not database or not name:
        raise KeywiseError(f"{namespace!r} does not name a collection; write database.collection")
    with connected(args) as client:
        yield client[database][name]


@contextmanager
def database(args: argparse.Namespace, default: str | None = None) -> Iterator[Database[Any]]:
    """The database that the arguments name, or else the one in the URI."""
    from pymongo.errors import ConfigurationError

    with connected(args) as client:
        try:
            name = args.database or args.db
            chosen = client[name] if name else client.get_default_database(default)
        except ConfigurationError:
            raise KeywiseError("name a database, as an argument or in the URI") from None
        yield chosen
