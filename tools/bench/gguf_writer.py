"""Writes GGUF version 3 with nothing but the standard library."""

import struct
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

ALIGNMENT = 32
U32, I32, F32, STRING, ARRAY = 4, 5, 6, 8, 9

Value = int | float | str | list[int] | list[float] | list[str]


@dataclass(frozen=True)
class TensorRecord:
    name: str
    shape: tuple[int, ...]
    """Slowest dimension first."""
    type_id: int
    size: int
    """In bytes."""
    contents: Callable[[], Iterable[bytes | memoryview]]


def encode(value: int | float | str) -> bytes:
    if isinstance(value, str):
        text = value.encode()
        return struct.pack("<Q", len(text)) + text
    return struct.pack("<i" if isinstance(value, int) else "<f", value)


def encode_with_type(value: Value) -> bytes:
    # llama.cpp insists on unsigned counts and on signed token types.
    if isinstance(value, list):
        item_type = {int: I32, float: F32, str: STRING}[type(value[0])]
        return struct.pack("<IIQ", ARRAY, item_type, len(value)) + b"".join(map(encode, value))
    return struct.pack("<I", {int: U32, float: F32, str: STRING}[type(value)]) + encode(value)


def padding(size: int) -> bytes:
    return bytes(-size % ALIGNMENT)


def header(metadata: Mapping[str, Value], tensors: Sequence[TensorRecord]) -> bytes:
    parts = [b"GGUF", struct.pack("<IQQ", 3, len(tensors), len(metadata))]
    for key, value in metadata.items():
        parts += [encode(key), encode_with_type(value)]
    offset = 0
    for tensor in tensors:
        rank = len(tensor.shape)
        record = struct.pack(f"<I{rank}QIQ", rank, *tensor.shape[::-1], tensor.type_id, offset)
        parts += [encode(tensor.name), record]
        offset += tensor.size + len(padding(tensor.size))
    return b"".join(parts)


def write_gguf(path: Path, metadata: Mapping[str, Value], tensors: Sequence[TensorRecord]) -> None:
    """The file appears whole or not at all, so that a later run can trust one that exists."""
    partial = path.with_name(path.name + ".partial")
    with partial.open("wb") as file:
        file.write(header(metadata, tensors))
        file.write(padding(file.tell()))
        for tensor in tensors:
            file.writelines(tensor.contents())
            file.write(padding(tensor.size))
    partial.replace(path)
