"""Checking and encoding arguments for the native module."""

import os
from typing import Literal

Path = str | os.PathLike[str]
Paging = Literal["lazy", "background", "prefault", "lock", "read"]


def whole_number(name: str, value: float, minimum: int = 1, maximum: int = 2**31 - 1) -> int:
    """Also takes a whole float, which is what R passes for a number."""
    if isinstance(value, (str, bytes)) or not hasattr(value, "__int__"):
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    if not minimum <= value <= maximum or value != int(value):
        raise ValueError(f"{name} must be a whole number from {minimum} to {maximum}, not {value}")
    return int(value)


def byte_count(name: str, value: float | None) -> int | None:
    return None if value is None else whole_number(name, value, 0, 2**64 - 1)


def encoded(name: str) -> bytes:
    return name.encode("utf-8", "surrogateescape")
