"""`record --with lttng`, in one boot. The guest first compiles LTTng's modules."""

import pytest
from left_behind import Case


@pytest.fixture(scope="module")
def case(lab, sextant):
    lab.build("lttng")
    out = lab.cases("lttng")
    return lambda name: Case(sextant, out / name)


def test_the_kernel_the_program_and_the_capture_are_one_host(case):
    recorded = case("lttng")
    assert (recorded.status, recorded.text("left")) == (0, "")
    assert recorded.is_private()
    rows = recorded.rows("sql", "-q", "select distinct host, name from events")
    assert {row["host"] for row in rows} == {"lab"}
    assert {"sched_switch", "app:request_begin", "packet"} <= {row["name"] for row in rows}


def test_a_ring_is_written_on_a_signal(case):
    ring = case("lttng-ring")
    assert (ring.status, ring.text("left")) == (0, "")
    assert ring.ran("in-time")


def test_a_kill_ends_its_session_and_no_other(case):
    killed = case("lttng-killed")
    assert "theirs" in killed.text("sessions")
    assert "sextant" not in killed.text("sessions")
    assert "theirs" in killed.text("current")
    assert killed.is_private()
    assert killed.ran("before-the-kill")
