"""Translates between keywise and the ORMs. An ORM is imported only when one of its objects arrives.

`adapter` says what each ORM's file supplies. The other modules are the same for all of them.
They use only what `keywise` makes public, as an adapter of anyone else's would have to.
"""

from __future__ import annotations

import sys
from importlib import import_module

from .adapter import Adapter

PACKAGES = ("mongoengine", "beanie", "odmantic", "django")
NAMED = "MongoEngine, Beanie, ODMantic or Django"


def adapter_of(subject: object) -> Adapter | None:
    """The adapter for the ORM that this class or query comes from."""
    ancestors = (subject if isinstance(subject, type) else type(subject)).__mro__
    packages = {cls.__module__.partition(".")[0] for cls in ancestors}
    # ODMantic has no query object, and its engine takes plain dicts.
    if type(subject) is dict and "odmantic" in sys.modules:
        packages.add("odmantic")
    for package in PACKAGES:
        if package in packages:
            found: Adapter = import_module(f"{__name__}.{package}").ADAPTER
            return found
    return None


def described(subject: object) -> str:
    return f"the class {subject.__name__}" if isinstance(subject, type) else type(subject).__name__
