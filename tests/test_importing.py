import subprocess
import sys

import cv2

from eartrack.networks.devices import has_gpu_driver

UNCHANGED = """
import gc, logging, signal, sys
def state():
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    logs = logging.root.handlers + logging.getLogger("eartrack").handlers
    return gc.isenabled(), gc.get_freeze_count(), sys.getswitchinterval(), handlers, logs
before = state()
for name in ("disable", "enable", "freeze", "unfreeze"):
    setattr(gc, name, lambda real=getattr(gc, name): (
        sys.exit("touched") if "eartrack" in sys._getframe(1).f_globals["__name__"] else real()
    ))
import eartrack
assert len(eartrack.detect(sys.argv[1])) == 2 and state() == before
"""


def test_the_library_leaves_its_callers_process_as_it_was(pictures, tmp_path):
    cv2.imwrite(picture := tmp_path / "face.png", pictures[0])
    assert subprocess.run([sys.executable, "-c", UNCHANGED, picture]).returncode == 0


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
