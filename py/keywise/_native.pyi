from typing import Any, final

__all__ = ["VERSION", "Handle", "hash_texts"]

VERSION: str

@final
class Handle:
    def __new__(cls) -> Handle: ...
    def call(self, operation: str, arguments: bytes) -> bytes | Handle: ...

def hash_texts(values: list[Any]) -> list[int] | None: ...
