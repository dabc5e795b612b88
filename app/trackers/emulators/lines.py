"""The emulator's end of a cable: a pseudo-terminal, or a socket on this computer."""

import os
import socket
import sys
from contextlib import suppress
from pathlib import Path

from experiment_protocols.errors import PlaylabError


class SocketLine:
    """Serves the newest client. Port 0 takes any free port."""

    def __init__(self, port: int) -> None:
        try:
            self._server = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise PlaylabError(
                f"Port {port} is in use or not allowed. Choose another with --port."
            ) from error
        self._server.setblocking(False)
        self.port: int = self._server.getsockname()[1]
        self.address = f"socket://127.0.0.1:{self.port}"
        self._client: socket.socket | None = None

    def accept(self) -> bool:
        """Whether a new client has just connected."""
        try:
            client, _ = self._server.accept()
        except BlockingIOError:
            return False
        self._hang_up()
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self._client = client
        return True

    def receive(self) -> bytes:
        if self._client:
            self._client.setblocking(False)
            with suppress(OSError):
                return self._client.recv(65_536)
        return b""

    def send(self, data: bytes) -> None:
        if self._client:
            self._client.settimeout(1)
            try:
                self._client.sendall(data)
            except OSError:
                self._hang_up()

    def close(self) -> None:
        self._hang_up()
        self._server.close()

    def _hang_up(self) -> None:
        if self._client:
            self._client.close()
        self._client = None


class PtyLine:
    """A serial port at `link`, so that it can come back under the same name. Not on Windows."""

    def __init__(self, link: Path) -> None:
        assert sys.platform != "win32"
        import tty

        self._near, self._far = os.openpty()
        tty.setraw(self._far)
        os.set_blocking(self._near, False)
        link.symlink_to(os.ttyname(self._far))
        self.address = str(link)

    def accept(self) -> bool:
        return False

    def receive(self) -> bytes:
        with suppress(BlockingIOError):
            return os.read(self._near, 65_536)
        return b""

    def send(self, data: bytes) -> None:
        with suppress(BlockingIOError):  # as on a real line, what nobody reads is lost
            os.write(self._near, data)

    def close(self) -> None:
        Path(self.address).unlink()
        os.close(self._near)
        os.close(self._far)


Line = SocketLine | PtyLine
