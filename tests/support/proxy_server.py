"""An HTTP proxy on loopback that reaches one port of this machine and nothing else."""

import socket
import threading
from contextlib import suppress
from multiprocessing.connection import wait
from socketserver import BaseRequestHandler, ThreadingTCPServer


class ProxyServer:
    """`heads` has the start of each connection. With `refuse`, each gets a 407."""

    def __init__(self, upstream_port, refuse=False):
        self.upstream_port = upstream_port
        self.refuse = refuse
        self.heads = []
        self._server = ThreadingTCPServer(("127.0.0.1", 0), _Handler)
        self._server.daemon_threads = True
        self._server.owner = self
        self.address = f"127.0.0.1:{self._server.server_address[1]}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseRequestHandler):
    def handle(self):
        owner, client = self.server.owner, self.request
        head = b""
        while not head.endswith(b"\r\n\r\n"):
            if not (byte := client.recv(1)):
                return
            head += byte
        owner.heads.append(head.decode())
        if owner.refuse:
            client.sendall(b"HTTP/1.1 407 Proxy Authentication Required\r\n\r\n")
            return
        with socket.create_connection(("127.0.0.1", owner.upstream_port)) as upstream:
            if head.startswith(b"CONNECT"):
                client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                upstream.sendall(head)
            with suppress(OSError):
                _relay({client: upstream, upstream: client})


def _relay(peers):
    while True:
        for source in wait(list(peers)):
            if not (data := source.recv(65_536)):
                return
            peers[source].sendall(data)
