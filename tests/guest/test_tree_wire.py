"""The reader's D-Bus codec, against an independent one."""

import io

from dbus_fast import Message
from dbus_fast._private.unmarshaller import Unmarshaller
from hypothesis import given
from hypothesis import strategies as st

from osw_guest.tree.dbus import wire

texts = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=20)
paths = st.from_regex(r"(/[a-z0-9]{1,9}){1,3}", fullmatch=True)
integers = st.integers(-(2**31), 2**31 - 1)


def marshalled(signature, *body, path="/"):
    """The fields and the body of a signal."""
    data = bytes(Message.new_signal(path, "a.b", "Member", signature, list(body))._marshall(False))
    _, body_length, fields_length = wire.HEADER.unpack_from(data)
    return data[16 : 16 + fields_length], data[len(data) - body_length :]


@given(paths, st.sampled_from(["", ":1.25"]), texts, integers, texts)
def test_a_call_is_understood(path, destination, first, number, second):
    data = wire.call(
        7, wire.target(path, destination), wire.method("a.b", "Do", "sis", first, number, second)
    )
    message = Unmarshaller(io.BytesIO(data)).unmarshall()
    assert (message.serial, message.path, message.destination or "") == (7, path, destination)
    assert (message.interface, message.member, message.body) == ("a.b", "Do", [first, number, second])


@given(paths, texts, st.integers(0, 2**32 - 1))
def test_a_signal_is_understood(path, detail, number):
    header, body = marshalled("su", detail, number, path=path)
    assert wire.fields(header) == {wire.PATH: path, wire.INTERFACE: "a.b", wire.MEMBER: "Member"}
    assert (wire.string(body), wire.number_after_string(body)) == (detail, number)


@given(st.lists(texts), st.dictionaries(texts, texts), st.lists(st.tuples(texts, paths).map(list)))
def test_arrays_are_understood(names, attributes, references):
    assert wire.string_array(marshalled("as", names)[1]) == names
    assert dict(wire.struct_array(marshalled("a{ss}", attributes)[1], 2)) == attributes
    assert wire.struct_array(marshalled("a(so)", references)[1], 2) == references
