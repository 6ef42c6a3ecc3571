import subprocess
import sys

import pytest

# Like the thread that writes to MLflow, this one sets off the collector, which finds Ray's references.
COLLECTING_MEANWHILE = """
import gc, threading, time
from distpml.runtime.session import open_session

def litter(references):
    while references:
        cycle = [references.pop()]
        cycle.append(cycle)
        del cycle
        [[] for _ in range(1000)]
        time.sleep(0)

with open_session(cpus=1) as session:
    references = [session.share(0) for _ in range(5000)]
    thread = threading.Thread(target=litter, args=[references])
    thread.start()
thread.join()
print("alive", gc.isenabled())
"""


@pytest.mark.slow
def test_the_driver_outlives_references_that_are_collected_while_ray_shuts_down():
    said = subprocess.run([sys.executable, "-c", COLLECTING_MEANWHILE], capture_output=True, text=True)
    assert said.stdout == "alive True\n", said.stderr
