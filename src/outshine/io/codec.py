"""Records as strict JSON values and back, checked against their type annotations."""

import base64
import math
import zlib
from collections.abc import Mapping
from dataclasses import MISSING, fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from outshine.io.limits import MAX_STORED_ARRAY

LISTED_ARRAY_SIZE = 1000
NOT_FINITE = ("NaN", "Infinity", "-Infinity")


def encode_float(value: float) -> float | str:
    if math.isfinite(value):
        return float(value)
    return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"


def encode(value: Any, kind: Any) -> Any:
    """Return the JSON value for a `value` annotated as `kind`."""
    origin, parts = get_origin(kind), get_args(kind)
    if value is None:
        return None
    if origin in (Union, UnionType):
        return encode(value, parts[0])
    if is_dataclass(kind):
        hints = get_type_hints(kind)
        return {name: encode(getattr(value, name), hint) for name, hint in hints.items()}
    if origin is tuple:
        return [encode(item, parts[0]) for item in value]
    if origin is Mapping:
        return {str(key): encode(item, parts[1]) for key, item in value.items()}
    return encode_float(value) if kind is float else _encode_any(value)


def decode(value: Any, kind: Any, where: str) -> Any:
    """Undo `encode`. Raises ValueError, naming `where`, if the value does not fit."""
    origin, parts = get_origin(kind), get_args(kind)
    if kind is Any:
        return _decode_any(value, where)
    if origin in (Union, UnionType):
        return None if value is None and NoneType in parts else decode(value, parts[0], where)
    if is_dataclass(kind) and isinstance(value, dict):
        return _decode_record(value, kind, where)
    if origin is tuple and type(value) is list and (parts[1] is ... or len(value) == len(parts)):
        return tuple(decode(item, parts[0], where) for item in value)
    if origin is Mapping and isinstance(value, dict):
        return {key: decode(item, parts[1], f"{where}.{key}") for key, item in value.items()}
    if kind is float and (type(value) in (int, float) or value in NOT_FINITE):
        return float(value)
    if type(value) is kind or (origin is Literal and value in parts):
        return value
    raise ValueError(f"{where!r} is missing or holds the wrong kind of value")


def _decode_record(value: dict[str, Any], kind: Any, where: str) -> Any:
    hints = get_type_hints(kind)
    names = [
        field.name
        for field in fields(kind)
        if field.name in value or field.default is field.default_factory is MISSING
    ]
    return kind(**{name: decode(value.get(name), hints[name], f"{where}.{name}") for name in names})


def _encode_any(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, np.ndarray):
        return _encode_array(value) if value.dtype.kind in "biuf" else _encode_any(value.tolist())
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": encode_float(value)}
    if isinstance(value, Mapping):
        return {str(key): _encode_any(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_encode_any(item) for item in value]
    return value if isinstance(value, str | int | float | None) else str(value)


def _encode_array(array: np.ndarray[Any, Any]) -> dict[str, Any]:
    flat = array.astype("<f8").ravel()
    if flat.size <= LISTED_ARRAY_SIZE:
        return {"$array": [encode_float(value) for value in flat.tolist()], "shape": array.shape}
    packed = base64.b64encode(zlib.compress(flat.tobytes(), 1)).decode()
    return {"$array": packed, "shape": array.shape}


def _decode_any(value: Any, where: str) -> Any:
    if isinstance(value, list):
        return [_decode_any(item, where) for item in value]
    if not isinstance(value, dict):
        return value
    if "$float" in value:
        return decode(value["$float"], float, where)
    if "$array" in value:
        return _decode_array(value, where)
    return {key: _decode_any(item, where) for key, item in value.items()}


def _decode_array(value: dict[str, Any], where: str) -> np.ndarray[Any, Any]:
    shape = decode(value.get("shape"), tuple[int, ...], f"{where}.shape")
    size, content = math.prod(shape), value["$array"]
    if not 0 <= size <= MAX_STORED_ARRAY:
        raise ValueError(f"{where!r} has an impossible shape")
    if not isinstance(content, str):
        return np.array(decode(content, tuple[float, ...], where), dtype=float).reshape(shape)
    unpacked = zlib.decompressobj().decompress(base64.b64decode(content), 8 * size + 1)
    return np.frombuffer(unpacked, dtype="<f8").reshape(shape)
