"""The exceptions. A missing or forbidden file, a failed read and a wrong argument raise Python's built-in ones."""


class Error(Exception):
    """Something is wrong with a model."""

    __module__ = "weightmap"


class DamagedError(Error, ValueError):
    """A file is cut off, fails a checksum, contradicts itself or is not the one expected."""

    __module__ = "weightmap"


class UnsupportedError(Error, ValueError):
    """A file or request that this release cannot handle, such as predicting with a custom layer."""

    __module__ = "weightmap"


class LimitError(Error, MemoryError):
    """Past a documented limit, or out of memory."""

    __module__ = "weightmap"


class ConversionWarning(UserWarning):
    """A container was written, but cannot predict, or predicts something else than the source's serving signature."""

    __module__ = "weightmap"


_BY_CODE: dict[str, type[Exception]] = {
    "not_found": FileNotFoundError,
    "permission_denied": PermissionError,
    "io": OSError,
    "damaged": DamagedError,
    "unsupported": UnsupportedError,
    "invalid_argument": ValueError,
    "limit_exceeded": LimitError,
    "cancelled": InterruptedError,
    "deadline_exceeded": TimeoutError,
}


def exception_for(code: str, message: str) -> Exception:
    """The exception for one of the C++ library's error codes."""
    exception = _BY_CODE.get(code, Error)(message)
    if isinstance(exception, OSError):
        import errno

        exception.errno = {"not_found": errno.ENOENT, "permission_denied": errno.EACCES}.get(code)
    return exception
