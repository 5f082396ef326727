"""Makes a client from a URI, with no word of its password in an error or a warning."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable
from typing import Any

from ._errors import KeywiseError

_WAIT_MS = 5000


def client_for(uri: str, client_class: Any, notice: Callable[[str], None]) -> Any:
    """`notice` is told if PyMongo warns about the URI."""
    from pymongo.errors import PyMongoError

    patience = (
        {} if "serverselectiontimeoutms" in uri.lower() else {"serverSelectionTimeoutMS": _WAIT_MS}
    )
    # PyMongo's own words about a malformed URI can quote pieces of the password.
    malformed = KeywiseError(
        "cannot use this URI; write mongodb://user:password@host:port/database, with any "
        "@ : / ? or % in the password percent-encoded",
        "connection",
    )
    if not uri or ("@" in uri and not re.match(r"[\w+]+://[^/?@]*@[^@]*$", uri)):
        raise malformed
    try:
        # It also warns of a bad option by quoting it, and that may be a secret.
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            client = client_class(uri, appname="keywise", **patience)
    except (PyMongoError, ValueError, OSError):
        raise malformed from None
    if any(warning.category is UserWarning for warning in caught):
        notice("PyMongo warns about this URI; check the names and values of its options")
    return client
