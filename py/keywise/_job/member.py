"""A client for one member of a replica set, with the login and options of the caller's own."""

from __future__ import annotations

import re
from typing import Any

from .target import is_async

_WAIT_MS = 2000
"""A member that has not answered by then is named in the report."""

_URI = re.compile(
    r"mongodb(?P<srv>\+srv)?://(?P<login>[^/?@]*@)?[^/?]*/?(?P<path>[^?]*)\??(?P<options>.*)"
)
_OF_THE_WHOLE = (
    "srv",
    "loadbalanced",
    "directconnection",
    "replicaset",
    "readpreference",
    "maxstaleness",
)
"""How the options start that tell a client how to find or choose among several servers."""


def member_client(client: Any, address: str) -> Any:
    """It is async if `client` is, and the caller closes it."""
    from pymongo import AsyncMongoClient, MongoClient

    # An application's own subclass may take other arguments.
    kind: Any = AsyncMongoClient if is_async(client) else MongoClient
    # PyMongo has no public way to read a client's credentials back.
    given = dict(client._init_kwargs)
    hosts, _ = given.pop("host"), given.pop("port")
    options = {name: value for name, value in given.items() if _suits_a_member(name)}
    options |= {
        "directConnection": True,
        "minPoolSize": 0,
        "serverSelectionTimeoutMS": _WAIT_MS,
        "connectTimeoutMS": _WAIT_MS,
    }
    for host in [hosts] if isinstance(hosts, str) else hosts or []:
        if uri := _URI.fullmatch(host):
            return kind(_uri_of_member(uri, address), **options)
    return kind(address, **options)


def _suits_a_member(option: str) -> bool:
    return not option.lower().replace("_", "").startswith(_OF_THE_WHOLE)


def _uri_of_member(uri: re.Match[str], address: str) -> str:
    options = [option for option in re.split("[&;]", uri["options"]) if option]
    stated = {option.partition("=")[0].lower() for option in options}
    # An SRV name implies TLS, and its DNS record gives the database of the login.
    if uri["srv"] and not stated & {"tls", "ssl"}:
        options.append("tls=true")
    if uri["srv"] and not stated & {"authsource", "authmechanism"}:
        options.append("authSource=admin")
    kept = "&".join(filter(_suits_a_member, options))
    return f"mongodb://{uri['login'] or ''}{address}/{uri['path']}?{kept}".rstrip("?")
