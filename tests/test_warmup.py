"""Numba must have compiled all that a tick needs before the robot may move."""

import subprocess
import sys
from pathlib import Path

import pytest

# In a process of its own, as other tests compile things too.
SCRIPT = """
import sys
from numba.core.dispatcher import Dispatcher
from heeler import Companion, Force, Mount
from test_costmap import Walk
from worlds import Flaws, Rig, block, room

def compiled():
    modules = [m for name, m in list(sys.modules.items()) if name.startswith("heeler.")]
    functions = {value for m in modules for value in vars(m).values() if isinstance(value, Dispatcher)}
    return {(f.py_func.__qualname__, str(signature)) for f in functions for signature in f.signatures}

Companion()
camera = Mount(z_m=0.8, pitch_rad=0.3)
rig = Rig(room(3), camera=camera, cloud_z_m=0.5, floor_ends_m=2.0, flaws=Flaws.drawn(0))
rig.base.drive((0.0, 0.0), 0.1)  # The simulator compiles too.
before = compiled()
rig.dark = [block(1.5, 1.9, 0.3, 0.8, 0, 0.1)]
rig.run(1.5, 1, 0)
rig.run(0.3, bumper=True)
walk = Walk(camera=camera)
walk.run(2)
walk.fall("alice")
walk.run(1)
walk.rig.companion.carry()
walk.rig.run(1.5, force=Force(0, 0))
for late in sorted(compiled() - before):
    print(*late)
"""


@pytest.mark.slow
def test_nothing_is_compiled_in_a_tick():
    tests = Path(__file__).parent
    done = subprocess.run([sys.executable, "-c", SCRIPT], cwd=tests, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
