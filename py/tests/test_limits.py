import pytest
from checks import refused

import keywise as kw

PEOPLE = kw.Model.parse(
    "version = 1\n"
    'collections.c.primary_key = { path = "k", fields = ["a", "b"], partition = ["a"] }'
)["c"]
CALLS = [
    kw.to_shell,
    kw.hash_key,
    PEOPLE.rewrite,
    PEOPLE.stamp,
    kw.TimeKey("at", skew="1s").rewrite,
    lambda filter: kw.predict([{"a": 1}], filter, "a"),
    lambda filter: kw.hash_parts("k", 2, filter)[0].contains({"k": 1}),
]


def nested(levels):
    filter = {"a": 1}
    for level in range(levels // 2):
        filter = {("$or", "$and", "$nor")[level % 3]: [filter, {"a": level}]}
    return filter


@pytest.mark.parametrize("call", CALLS)
def test_what_a_server_takes_is_taken_and_far_deeper_is_refused(call):
    assert call(nested(200)) is not None
    for levels in (300, 100_000):
        with refused("too_deep"):
            call(nested(levels))


def test_a_rewrite_grows_only_so_far():
    keys = [{"a": n, "b": n} for n in range(100_001)]
    with refused("too_large", "branches"):
        PEOPLE.rewrite({"k": {"$in": keys}})
