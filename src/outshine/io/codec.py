"""Records as strict JSON values and back. cattrs follows the annotations; these are our forms."""

import base64
import math
import zlib
from collections.abc import Mapping
from typing import Any, get_origin

import numpy as np
from cattrs import Converter

from outshine.io.limits import MAX_STORED_ARRAY

LISTED_ARRAY_SIZE = 1000
NOT_FINITE = ("NaN", "Infinity", "-Infinity")
# Python objects are not among them, so loading runs no code.
ARRAY_KINDS = "biuf"

converter = Converter(unstruct_collection_overrides={tuple: list})
encode, decode = converter.unstructure, converter.structure


def encode_float(value: float) -> float | str:
    if math.isfinite(value):
        return float(value)
    return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"


def _decode_exactly(value: Any, kind: type) -> Any:
    if type(value) is kind or (kind is float and (type(value) is int or value in NOT_FINITE)):
        return kind(value)
    raise ValueError(f"{value!r:.40} is no {kind.__name__}")


def _encode_any(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, np.ndarray):
        is_plain = value.dtype.kind in ARRAY_KINDS
        return _encode_array(value.astype(np.float64)) if is_plain else _encode_any(value.tolist())
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": encode_float(value)}
    if isinstance(value, Mapping):
        return {str(key): _encode_any(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_encode_any(item) for item in value]
    return value if isinstance(value, str | int | float | None) else str(value)


def _decode_any(value: Any, _: object = None) -> Any:
    if isinstance(value, list):
        return [_decode_any(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "$float" in value:
        return decode(value["$float"], float)
    if "$array" in value:
        return _decode_array(value)
    return {key: _decode_any(item) for key, item in value.items()}


def _is_array(kind: Any) -> bool:
    origin: Any = get_origin(kind)
    return origin is np.ndarray


def _encode_array(array: np.ndarray[Any, Any]) -> dict[str, Any]:
    flat = array.astype(array.dtype.newbyteorder("<")).ravel()
    form = {"shape": array.shape} | ({} if flat.dtype == "<f8" else {"dtype": flat.dtype.str})
    if flat.size <= LISTED_ARRAY_SIZE and flat.dtype == "<f8":
        return {"$array": [encode_float(value) for value in flat.tolist()], **form}
    return {"$array": base64.b64encode(zlib.compress(flat.tobytes(), 1)).decode(), **form}


def _decode_array(value: dict[str, Any], _: object = None) -> np.ndarray[Any, Any]:
    shape, content = decode(value["shape"], tuple[int, ...]), value["$array"]
    dtype = np.dtype(decode(value.get("dtype", "<f8"), str))
    if not 0 <= (size := math.prod(shape)) <= MAX_STORED_ARRAY or dtype.kind not in ARRAY_KINDS:
        raise ValueError("an array has an impossible shape or type")
    if not isinstance(content, str):
        return np.array(decode(content, list[float]), dtype=float).reshape(shape)
    try:
        raw = zlib.decompressobj().decompress(base64.b64decode(content), dtype.itemsize * size + 1)
    except zlib.error as error:
        raise ValueError("an array cannot be unpacked") from error
    return np.frombuffer(raw, dtype).reshape(shape).copy()


for plain in (str, int, bool, float):
    converter.register_structure_hook(plain, _decode_exactly)
    converter.register_unstructure_hook(plain, encode_float if plain is float else plain)
converter.register_structure_hook_func(lambda kind: kind is Any, _decode_any)
converter.register_unstructure_hook_func(lambda kind: kind is Any, _encode_any)
converter.register_structure_hook_func(_is_array, _decode_array)
converter.register_unstructure_hook_func(_is_array, _encode_array)
