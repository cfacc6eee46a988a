import subprocess
import sys

import pytest

CHECK = """
import gc, weakref, eartrack
{prepare}
class Knot: pass
knot = Knot()
knot.itself, watch = knot, weakref.ref(knot)
before = gc.isenabled(), gc.get_freeze_count() > 0
eartrack.Box
del knot
gc.collect()
assert before == (gc.isenabled(), gc.get_freeze_count() > 0) and watch() is None
"""


@pytest.mark.parametrize("prepare", ["", "gc.disable()", "gc.freeze()"])
def test_importing_leaves_a_programs_garbage_collection_as_it_was(prepare):
    assert subprocess.run([sys.executable, "-c", CHECK.format(prepare=prepare)]).returncode == 0
