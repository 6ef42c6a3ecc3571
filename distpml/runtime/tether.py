"""Run as a script, it starts a Ray worker that ends with its node: ``tether.py default_worker.py ARGUMENTS``.

A running worker notices by itself when its node is killed. One that is still starting would go on
trying to reach it for two minutes.
"""

import ctypes
import gc
import os
import runpy
import signal
import sys
from pathlib import Path

_PR_SET_PDEATHSIG = 1

if __name__ == "__main__":
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        if Path(f"/proc/{os.getppid()}/comm").read_text().strip() != "raylet":
            sys.exit("The node is gone already.")
    sys.argv = [word for word in sys.argv[1:] if word != "--language=PYTHON"]  # meant for Ray's own script
    sys.path[0] = str(Path(sys.argv[0]).parent)
    gc.set_threshold(20_000)  # a worker imports so many lasting objects that walking them slows its start
    runpy.run_path(sys.argv[0], run_name="__main__")
