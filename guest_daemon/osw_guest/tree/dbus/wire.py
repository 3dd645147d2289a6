"""As much of D-Bus's wire format as a reader of trees needs.

A tree takes some ten thousand calls, and a general library spends longer on each than the application
does. Here a call is two prepared halves joined together, and a reply stays bytes until it is needed.
Both ends are on one little-endian machine.
"""

from collections.abc import Iterator
from struct import Struct, pack
from typing import NamedTuple

RETURN, ERROR, SIGNAL = 2, 3, 4
PATH, INTERFACE, MEMBER, DESTINATION, SENDER, _SIGNATURE = 1, 2, 3, 6, 7, 8

HEADER = Struct("<xBxxIxxxxI")  # The kind of message, the length of its body and that of its fields.
UINT = Struct("<I")
REPLY_SERIAL = b"\x05\x01u\x00"
_CALL = Struct("<4sIII")


class Method(NamedTuple):
    """A prepared call, without the object that it is made on."""

    fields_length: int
    body_length: int
    data: bytes


def method(interface: str, member: str, signature: str = "", *arguments: str | int | bytes) -> Method:
    """Arguments are strings, 32-bit numbers, or bytes that are already marshalled."""
    body = b""
    for argument in arguments:
        body = _padded(body, 4)
        if isinstance(argument, int):
            body += pack("<i", argument)
        else:
            body += _string(argument) if isinstance(argument, str) else argument
    fields = _field(INTERFACE, b"s", interface) + _field(MEMBER, b"s", member)
    fields += bytes([_SIGNATURE, 1, ord("g"), 0, len(signature)]) + signature.encode() + b"\0"
    return Method(len(fields), len(body), _padded(fields, 8) + body)


def with_numbers(prepared: Method, *numbers: int) -> Method:
    """The same call with other 32-bit arguments."""
    fields_length, body_length, data = prepared
    return Method(fields_length, body_length, data[:-body_length] + pack(f"<{len(numbers)}i", *numbers))


def target(path: str, destination: str = "") -> bytes:
    """The object that a call is made on. Only a bus needs to be told the destination."""
    return _field(PATH, b"o", path) + (_field(DESTINATION, b"s", destination) if destination else b"")


def call(serial: int, on: bytes, what: Method) -> bytes:
    fields_length, body_length, data = what
    return _CALL.pack(b"l\x01\x00\x01", body_length, serial, len(on) + fields_length) + on + data


def fields(header: bytes) -> dict[int, str]:
    """The names in a message's header, by their codes."""
    found, at = {}, 0
    while at < len(header):
        code, kind = header[at], header[at + 2 : at + 3]
        if kind == b"g":
            at += 6 + header[at + 4]
        elif kind == b"u":
            at += 8
        else:
            found[code], at = _read_string(header, at + 4)
        at += -at % 8
    return found


def string(body: bytes) -> str:
    """The string that a body starts with."""
    return _read_string(body, 0)[0]


def number_after_string(body: bytes) -> int:
    """The 32-bit number that follows a body's first string."""
    at = _read_string(body, 0)[1]
    return int(UINT.unpack_from(body, at + -at % 4)[0])


def string_array(body: bytes) -> list[str]:
    return [row[0] for row in _rows(body, 1, 4)]


def struct_array(body: bytes, width: int) -> list[list[str]]:
    """An array of structures, or a dictionary, that holds `width` strings in each entry."""
    return list(_rows(body, width, 8))


def reference(body: bytes) -> tuple[str, str]:
    """A bus name and a path."""
    name, at = _read_string(body, 0)
    return name, _read_string(body, at)[0]


def _rows(body: bytes, width: int, alignment: int) -> Iterator[list[str]]:
    at = alignment
    while at < len(body):
        at += -at % alignment
        row = []
        for _ in range(width):
            text, at = _read_string(body, at)
            row.append(text)
        yield row


def _read_string(data: bytes, at: int) -> tuple[str, int]:
    at += -at % 4
    end = at + 4 + UINT.unpack_from(data, at)[0]
    return data[at + 4 : end].decode(errors="replace"), end + 1


def _string(text: str) -> bytes:
    data = text.encode()
    return UINT.pack(len(data)) + data + b"\0"


def _field(code: int, kind: bytes, value: str) -> bytes:
    return _padded(b"%c\x01%b\0%b" % (code, kind, _string(value)), 8)


def _padded(data: bytes, alignment: int) -> bytes:
    return data + bytes(-len(data) % alignment)
