"""Keeps the passwords in URIs out of what is printed.

A URI in the wrong place is cut up, quoted and passed on like any other name, and then no pattern
could find its password again. So it is replaced whole before the arguments are read.
"""

from __future__ import annotations

import os
import re

MASK = "<URI>"

_FLAG = re.compile(r"--[\w-]+=|--|-\w|")
_SCHEME = re.compile(r"mongo(db)?(\+srv)?:/", re.IGNORECASE)
# `user:password@host`, behind any scheme or none. One letter before the colon is a Windows drive.
_LOGIN = re.compile(r"[^\s:/\\{]{2,}:.+@", re.DOTALL)

# Up to the last `@`, which a password may hold too. Our own example of a URI is spared.
_LOGIN_IN_TEXT = re.compile(r"\b([\w+]+:/+)(?!user:password@host)[^\s:/]*:.*@", re.DOTALL)
_SECRET_OPTION = re.compile(r"(password|authMechanismProperties)=\S+", re.IGNORECASE)


def masked_argument(word: str) -> str:
    """The argument, with `MASK` for its value if that holds a URI."""
    flag = _FLAG.match(word)
    start = flag.end() if flag else 0
    is_uri = _SCHEME.search(word) or _LOGIN.match(word, start)
    return word[:start] + MASK if is_uri and not os.path.exists(word) else word


def masked_message(message: str) -> str:
    """A failure's text without the secrets that it quotes from a file, a module or the driver."""
    return _SECRET_OPTION.sub(r"\1=***", _LOGIN_IN_TEXT.sub(r"\1***@", message))
