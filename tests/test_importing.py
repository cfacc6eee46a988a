import subprocess
import sys

import cv2
import pytest

from eartrack.networks.devices import has_gpu_driver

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


WITHOUT_TORCH = """
import sys, eartrack
from eartrack.cli.main import main
clip, picture, csv, device = sys.argv[1:]
assert len(eartrack.detect(picture, eartrack.Settings(device=device))) == 2
for command, source in (("track", clip), ("detect", picture)):
    assert main([command, source, "--csv", csv, "--overwrite", "--device", device]) == 0
assert eartrack.detect(picture, eartrack.Settings(device=device, masks=True))[0].mask.any()
assert "torch" not in sys.modules
"""


def test_a_cpu_needs_no_torch(clip, pictures, tmp_path):
    cv2.imwrite(picture := tmp_path / "face.png", pictures[0])
    arguments = clip, picture, tmp_path / "out.csv", "cpu" if has_gpu_driver() else "auto"
    assert subprocess.run([sys.executable, "-c", WITHOUT_TORCH, *arguments]).returncode == 0
