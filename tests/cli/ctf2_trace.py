"""Writes CTF 2 traces by hand: the metadata from plain dictionaries, the stream from bytes."""

import json

PREAMBLE = {"type": "preamble", "version": 2}
STRING = {"type": "null-terminated-string"}


def of_type(kind, **properties):
    return {"type": kind, **{name.replace("_", "-"): value for name, value in properties.items()}}


def fixed(kind, length, byte_order="little-endian", **more):
    return of_type(f"fixed-length-{kind}", length=length, byte_order=byte_order, **more)


def uint(length, *roles, **more):
    return fixed("unsigned-integer", length, roles=roles, **more)


def structure(**members):
    return of_type("structure", member_classes=[{"name": n, "field-class": c} for n, c in members.items()])


def at(*path, **origin):
    return {"path": path, **origin}


def variant(location, *options):
    """Each option is the lowest and highest selector, and a field class."""
    choices = [{"selector-field-ranges": [[low, high]], "field-class": c} for low, high, c in options]
    return of_type("variant", selector_field_location=location, options=choices)


def text(location):
    return of_type("dynamic-length-string", length_field_location=location)


def event(payload, **more):
    return of_type("event-record-class", **{"name": "e", "payload_field_class": payload, **more})


def simple(**members):
    """The fragments of a trace with no headers and one kind of event."""
    return [PREAMBLE, of_type("data-stream-class"), event(structure(**members))]


def metadata(fragments):
    return "".join(f"\x1e{json.dumps(fragment, indent=1)}\n" for fragment in fragments)


def write(folder, fragments, data=b""):
    (folder / "metadata").write_text(fragments if isinstance(fragments, str) else metadata(fragments))
    (folder / "stream").write_bytes(data)
    return folder
