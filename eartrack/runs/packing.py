"""Results as bytes, exactly. This is several times faster than pickle, and safe to read."""

from typing import Any

import msgspec
import numpy as np


def packed(value: object) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=_as_plain)


def unpacked[Value](content: bytes, kind: type[Value]) -> Value:
    return msgspec.msgpack.decode(content, type=kind, dec_hook=_as_array)


def _as_plain(value: "np.ndarray[Any, Any] | np.generic") -> object:
    if isinstance(value, np.generic):
        return value.item()
    return value.dtype.str, value.shape, value.tobytes()


def _as_array(_: type, plain: Any) -> object:
    kind, shape, content = plain
    return np.frombuffer(content, kind).reshape(shape)
