"""Finds the document classes that `package.module` or `package.module:Class` names."""

from __future__ import annotations

import os
import re
import sys
from contextlib import redirect_stdout
from importlib import import_module, invalidate_caches
from types import ModuleType

import keywise as kw

from . import NAMED, PACKAGES, adapter_of

_NAME = r"[^\W\d]\w*"
_REFERENCE = re.compile(rf"{_NAME}(\.\w+)*(:{_NAME})?")


def is_reference(text: str) -> bool:
    return bool(_REFERENCE.fullmatch(text)) and not (text.endswith(".toml") or os.path.isfile(text))


def classes_in(reference: str) -> list[type]:
    name, _, member = reference.partition(":")
    members = vars(_imported(name))
    if member:
        if member not in members:
            raise kw.KeywiseError(f"the module has no class `{member}`")
        return [members[member]]
    classes = list(dict.fromkeys(filter(_is_document_class, members.values())))
    if not classes:
        raise kw.KeywiseError(f"the module has no document class of {NAMED}", "bad_model")
    return classes


def _is_document_class(value: object) -> bool:
    # `isinstance` would wake a lazy object, such as Django's settings.
    if not issubclass(type(value), type) or value.__module__.partition(".")[0] in PACKAGES:
        return False
    adapter = adapter_of(value)
    return bool(adapter and isinstance(value, type) and adapter.has_collection(value))


def _imported(name: str) -> ModuleType:
    here = os.getcwd()
    sys.path.insert(0, here)
    invalidate_caches()
    try:
        # What the module prints must not land in a report.
        with redirect_stdout(sys.stderr):
            if os.environ.get("DJANGO_SETTINGS_MODULE"):
                import_module("django").setup()
            return import_module(name)
    except (Exception, SystemExit) as cause:
        raise _failure(name, cause) from cause
    finally:
        sys.path.remove(here)


def _failure(name: str, cause: BaseException) -> kw.KeywiseError:
    if isinstance(cause, ModuleNotFoundError) and f"{name}.".startswith(f"{cause.name}."):
        return kw.KeywiseError("No such file or module", "file")
    kind, reason = type(cause).__name__, str(cause).strip().partition("\n")[0]
    needs_settings = kind in ("ImproperlyConfigured", "AppRegistryNotReady")
    if needs_settings and not os.environ.get("DJANGO_SETTINGS_MODULE"):
        return kw.KeywiseError("Django has no settings; set DJANGO_SETTINGS_MODULE", "bad_model")
    return kw.KeywiseError(f"cannot import it: {kind}: {reason}", "bad_model")
