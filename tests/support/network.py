"""A lab's network of namespaces that lead nowhere else: a host with a switch, and a cable to each station."""

import ctypes
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest

HOST = "10.77.0.1"
_NETWORK = 0x40000000  # CLONE_NEWNET


class Network:
    """A namespace belongs to a thread, and whatever that thread starts or opens stays in it."""

    def __init__(self):
        self._libc, self._spaces = ctypes.CDLL(None, use_errno=True), {}

    @contextmanager
    def inside(self, name):
        """`name` is "host", or a station's number from 0."""
        if name not in self._spaces:
            self._add(name)
        with self._returning():
            assert self._libc.setns(self._spaces[name], _NETWORK) == 0
            yield

    def cut(self, station):
        """Neither end is told: packets just vanish."""
        with self.inside("host"):
            _ip(f"link set cable{station} nomaster")

    def plug_in(self, station):
        with self.inside("host"):
            _ip(f"link set cable{station} master switch")

    def close(self):
        for space in self._spaces.values():
            os.close(space)

    def _add(self, name):
        with self._returning():
            if self._libc.unshare(_NETWORK):
                pytest.skip("network namespaces need root")
            self._spaces[name] = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
            _ip("link set lo up")
            if name == "host":
                # With no address of its own, a bridge takes another whenever a cable is pulled.
                _ip(
                    "link add switch address 02:00:00:00:00:01 up type bridge",
                    f"addr add {HOST}/24 dev switch",
                )
                return
            with self.inside("host"):
                far_end = f"peer name eth0 netns /proc/{os.getpid()}/fd/{self._spaces[name]}"
                _ip(f"link add name cable{name} master switch up type veth {far_end}")
            _ip(f"addr add 10.77.0.{10 + name}/24 dev eth0", "link set eth0 up")

    @contextmanager
    def _returning(self):
        before = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
        try:
            yield
        finally:
            self._libc.setns(before, _NETWORK)
            os.close(before)


def _ip(*commands):
    subprocess.run(["ip", "-batch", "-"], input="\n".join(commands) + "\n", text=True, check=True)


@contextmanager
def lab_network():
    if sys.platform != "linux" or not shutil.which("ip"):
        pytest.skip("network namespaces need Linux with iproute2")
    network = Network()
    try:
        with network.inside(0):  # a switch with no cable counts as unplugged
            pass
        yield network
    finally:
        network.close()
