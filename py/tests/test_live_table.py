"""The table of live calls holds every public one."""

import inspect

from live_calls import CALLS

import keywise as kw

TARGETS = {"collection", "coll", "database", "db"}
"""The names of a parameter that can be a PyMongo collection or database."""


def takes_a_target(function):
    parameters = inspect.signature(function).parameters.values()
    hints = {parameter.name: str(parameter.annotation) for parameter in parameters}
    is_typed = any(
        word in hint.replace("CollectionModel", "")
        for hint in hints.values()
        for word in ("Collection", "Database")
    )
    return is_typed or any(not hints[name].startswith("str") for name in TARGETS & hints.keys())


def live_functions(module):
    found = {}
    for name in module.__all__:
        member = getattr(module, name)
        if inspect.isclass(member):
            for method, function in inspect.getmembers(member, callable):
                if not method.startswith("_") and hasattr(function, "__code__"):
                    found[f"{name}.{method}"] = function
        elif callable(member):
            found[name] = member
    return {name: function for name, function in found.items() if takes_a_target(function)}


def test_every_live_call_is_in_the_table():
    assert set(live_functions(kw)) == {call.name.split()[0] for call in CALLS}


def test_every_live_function_has_an_async_twin():
    assert set(live_functions(kw.aio)) == {name for name in live_functions(kw) if "." not in name}


def test_every_live_call_takes_a_session():
    for name, function in [*live_functions(kw).items(), *live_functions(kw.aio).items()]:
        # `Part.find` takes all the keywords of PyMongo's `find`.
        assert name == "Part.find" or "session" in inspect.signature(function).parameters, name
