"""What a job is told of PyMongo's failure, and what its caller is then raised."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._errors import KeywiseError, also

if TYPE_CHECKING:
    from pymongo.errors import PyMongoError


CONNECTION_LOST = 9001
"""The server's own code for a broken connection, under which we tell a job of one."""


def as_answer(failure: PyMongoError, *, was_retried: bool) -> dict[str, object] | None:
    """A refusal goes back into the job, as does a broken connection that PyMongo has not retried.

    Anything else is None, and stays PyMongo's exception.
    """
    from pymongo.errors import AutoReconnect, OperationFailure, ServerSelectionTimeoutError

    if isinstance(failure, OperationFailure):
        message = (failure.details or {}).get("errmsg", str(failure))
        return {"code": failure.code, "message": message}
    was_sent = not isinstance(failure, ServerSelectionTimeoutError)
    if isinstance(failure, AutoReconnect) and was_sent and not was_retried:
        reason = str(failure).partition(" (configured timeouts")[0].partition(", full error")[0]
        return {"code": CONNECTION_LOST, "message": reason}
    return None


def blamed(error: KeywiseError, failure: PyMongoError | None) -> Exception:
    """The exception for a job that failed because PyMongo did.

    A lost read is PyMongo's own exception. An unconfirmed write, a timeout and a transaction that
    can be tried again are both ours and PyMongo's, so that a handler of either catches them.
    """
    if failure is None or error.server_code is None:
        return error
    is_lost = error.server_code == CONNECTION_LOST
    if is_lost and error.code != "unconfirmed":
        return failure
    if is_lost or failure.timeout or failure.has_error_label("TransientTransactionError"):
        return also(error, failure)
    return error
