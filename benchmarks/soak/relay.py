"""Stands between the clients and a broker, so that their connections can be cut."""

import socket
import threading
from contextlib import suppress


class Relay:
    def __init__(self) -> None:
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self._listener.getsockname()[1]
        self._open: set[socket.socket] = set()

    def lead_to(self, port: int) -> None:
        threading.Thread(target=self._accept, args=[port], daemon=True).start()

    def cut(self) -> None:
        for connection in self._open.copy():
            _shut(connection)

    def _accept(self, port: int) -> None:
        while True:
            client, _ = self._listener.accept()
            try:
                broker = socket.create_connection(("127.0.0.1", port), timeout=1)
            except OSError:
                client.close()
                continue
            broker.settimeout(None)
            for end in (client, broker):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                self._open.add(end)
            for source, sink in ((client, broker), (broker, client)):
                threading.Thread(target=self._pass_on, args=[source, sink], daemon=True).start()

    def _pass_on(self, source: socket.socket, sink: socket.socket) -> None:
        with suppress(OSError):
            while data := source.recv(1 << 18):
                sink.sendall(data)
        _shut(sink)
        self._open.discard(source)
        source.close()


def _shut(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
