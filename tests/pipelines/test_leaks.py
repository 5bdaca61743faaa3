import re

import pytest

from command import ROOT, call


@pytest.mark.full
def test_the_soaks_leave_nothing_for_the_leak_tracer():
    done = call(
        ROOT / "build/tests/soak-tests", env={"GST_TRACERS": "leaks", "GST_DEBUG": "GST_TRACER:7"}
    )
    print(*(line for line in done.stdout.splitlines() if "KiB" in line), sep="\n")
    assert "object-alive.class" in done.stderr, "the tracer did not run"
    assert not re.findall(r"object-alive, type-name=\(string\)(\w+)", done.stderr)
