"""A default search, on a host whose only way out is a cable that leads nowhere and counts its packets."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests import commands
from tests.older import older

NETWORK = """
ip link set lo up
echo 1 > /proc/sys/net/ipv6/conf/default/disable_ipv6
ip link add out type veth peer name nowhere
ip address add 192.0.2.1/24 dev out
ip link set out up
ip link set nowhere up
ip route add default via 192.0.2.2
exec "$@"
"""

WATCH = """
import json, socket, sys, time, psutil

def sent():
    return psutil.net_io_counters(pernic=True)["out"].packets_sent

search = psutil.Popen([sys.executable, *sys.argv[1:], "demo:views", "--trials", "3"], stdout=sys.stderr)
addresses = set()
while search.poll() is None:
    for each in psutil.net_connections():
        addresses |= {end.ip for end in (each.laddr, each.raddr) if end}
    time.sleep(0.25)  # looking is costly, and Ray's workers yield the CPU to it
by_search = sent()
socket.socket(type=socket.SOCK_DGRAM).sendto(b"the counter works", ("192.0.2.2", 9))
time.sleep(0.2)
print(json.dumps([search.returncode, by_search, sent(), sorted(addresses)]))
"""

# Whether a node listens on loopback is the one thing that Ray has no public way to set once it is imported.
WITHOUT_PRIVATE_NAMES = """
import runpy
from distpml.runtime.private import NAMES
NAMES.update({role: name + "_moved" for role, name in NAMES.items() if role != "is_networked"})
runpy.run_module("distpml.search", run_name="__main__")
"""


@pytest.mark.parametrize("ray", ["installed", "oldest", "without its private names"])
@pytest.mark.skipif(
    os.geteuid() != 0 or not shutil.which("ip"), reason="a network namespace needs root and iproute2"
)
@pytest.mark.slow
def test_a_default_search_uses_loopback_alone(tmp_path, ray):
    start = ("-c", WITHOUT_PRIVATE_NAMES) if "without" in ray else ("-m", "distpml.search")
    path = [*([older("ray")] if ray == "oldest" else []), str(commands.ROOT)]
    sealed = [
        "unshare",
        "--net",
        "--pid",
        "--fork",
        "--kill-child",
        "--mount-proc",
        "sh",
        "-ec",
        NETWORK,
        "sh",
    ]
    # Only what a user's shell would have: MLflow holds its calls back when it sees that a test is running.
    settings = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "PYTHONPATH": os.pathsep.join(path)}
    ended = subprocess.run(
        [*sealed, sys.executable, "-c", WATCH, *start],
        cwd=tmp_path,
        env=settings,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert ended.returncode == 0, ended.stderr
    status, by_search, with_control, addresses = json.loads(ended.stdout)
    assert (status, by_search) == (0, 0), ended.stderr
    assert with_control > 0
    assert set(addresses) - {"::1"} <= {"127.0.0.1", "::ffff:127.0.0.1"}
    assert addresses
    assert ".cc:" not in ended.stderr  # a first run, in an empty home, is as quiet as any
    assert [row["view"] for row in commands.table(next(tmp_path.glob("runs/*/views.csv")))]
