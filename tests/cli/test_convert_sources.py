"""Wherever a selector or a length lies, babeltrace2 reads the CTF 1.8 that `convert` makes of it."""

import re

import pytest

from ctf2_trace import PREAMBLE, at, event, fixed, of_type, structure, uint, variant, write

LABELS = {"narrow": [[1, 1]], "wide": [[2, 2]]}
U8 = uint(8)


def choice(location):
    return variant(location, (1, 1, U8), (2, 2, uint(16)))


def sequence(location):
    return of_type("dynamic-length-array", length_field_location=location, element_field_class=U8)


def twice(element):
    return of_type("static-length-array", length=2, element_field_class=element)


def either(*options):
    return variant(at("which"), *((number, number, option) for number, option in enumerate(options)))


# Each takes a source `k` and a maker of its user `u`. It gives the payload or the scopes, and the bytes of an
# event, where K stands for the source's and U for the user's.
PLACES = {
    "beside": lambda k, u: (structure(k=k, u=u(at("k"))), "KU"),
    "around": lambda k, u: (structure(k=k, s=structure(u=u(at(None, "k")))), "KU"),
    "sibling": lambda k, u: (structure(s=structure(k=k), u=u(at("s", "k"))), "KU"),
    "cousin": lambda k, u: (structure(s=structure(k=k), t=structure(u=u(at(None, "s", "k")))), "KU"),
    "shadowed": lambda k, u: (structure(k=k, s=structure(k=U8, u=u(at(None, "k")))), "K0U"),
    "shadowed later": lambda k, u: (structure(k=k, s=structure(u=u(at(None, "k")), k=U8)), "KU0"),
    "name taken": lambda k, u: (structure(s=structure(k=k), u=u(at("s", "k")), u_tag=U8), "KU0"),
    "array of users": lambda k, u: (structure(s=structure(k=k), u=twice(u(at("s", "k")))), "KUU"),
    "in each element": lambda k, u: (
        structure(a=twice(structure(s=structure(k=k), u=u(at("s", "k"))))),
        "KUKU",
    ),
    "user is an option": lambda k, u: (
        structure(s=structure(k=k), which=U8, v=either(u(at("s", "k")), u(at("s", "k")))),
        "K0U",
    ),
    "in the same option": lambda k, u: (
        structure(which=U8, v=either(structure(s=structure(k=k), u=u(at("s", "k"))))),
        "0KU",
    ),
    "in each option": lambda k, u: (
        structure(which=U8, v=either(structure(k=k), structure(x=U8, k=k)), u=u(at("v", "k"))),
        "0KU",
    ),
    "is an option": lambda k, u: (structure(which=U8, v=either(k), u=u(at("v"))), "0KU"),
    "after bits": lambda k, u: (
        structure(s=structure(k=k), a=uint(4), t=structure(b=uint(4), u=u(at(None, "s", "k")))),
        "K0U",
    ),
    **{
        scope: lambda k, u, scope=scope: (
            {scope: structure(k=k), "": structure(u=u(at("k", origin=scope)))},
            "KU",
        )
        for scope in (
            "packet-header",
            "packet-context",
            "event-record-header",
            "event-record-common-context",
            "event-record-specific-context",
        )
    },
    "packet's own": lambda k, u: (
        {
            "packet-header": structure(k=k),
            "packet-context": structure(u=u(at("k", origin="packet-header"))),
            "": structure(x=U8),
        },
        "KU0",
    ),
}
# The source, its user, and the values that babeltrace2 shows for the user's bytes, 201 and 202.
KINDS = {
    "tag": (uint(8, mappings=LABELS), choice, [202 << 8 | 201]),
    "tag without labels": (U8, choice, [202 << 8 | 201]),
    "signed tag with odd labels": (
        fixed("signed-integer", 8, mappings={"a b": [[1, 2]]}),
        choice,
        [202 << 8 | 201],
    ),
    "length": (U8, sequence, [201, 202]),
}


def large_numbers(text):
    return [number for number in map(int, re.findall(r"\d+", text)) if number > 200]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("place", PLACES)
def test_the_source_is_found(sextant, babeltrace2, tmp_path, place, kind):
    source, user, values = KINDS[kind]
    scopes, layout = PLACES[place](source, user)
    scopes = scopes if "" in scopes else {"": scopes}

    def classes(*names):
        return {f"{name}-field-class": scopes[name] for name in names if name in scopes}

    own = scopes.get("event-record-specific-context")
    fragments = [
        PREAMBLE,
        of_type("trace-class", **classes("packet-header")),
        of_type(
            "data-stream-class",
            **classes("packet-context", "event-record-header", "event-record-common-context"),
        ),
        event(scopes[""], **({"specific_context_field_class": own} if own else {})),
    ]
    (tmp_path / "in").mkdir()
    data = b"".join({"K": b"\2", "U": bytes([201, 202]), "0": b"\0"}[letter] for letter in layout)
    trace = write(tmp_path / "in", fragments, data)
    expected = values * layout.count("U")
    for form in "ctf", "ctf2":
        sextant("convert", "--as", form, "-o", tmp_path / form, trace, status=0)
        assert large_numbers(sextant("print", tmp_path / form, status=0).stdout) == expected
    theirs = babeltrace2(tmp_path / "ctf")
    assert (theirs.status, large_numbers(theirs.stdout)) == (0, expected), theirs.stderr
