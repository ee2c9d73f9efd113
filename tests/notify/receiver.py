import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()


class Receiver(ThreadingHTTPServer):
    """A server on 127.0.0.1. `answer` gives the status for a body, and may take its time."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answer = lambda body: 200
        self.answer_headers = {}
        self.tried, self.taken = [], []  # bodies and their headers
        self.place = f"127.0.0.1:{self.server_port}/hook/s3cret"
        self.url = f"http://{self.place}"

    @property
    def bodies(self):
        return [json.loads(body) for body, _ in self.taken]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = self.rfile.read(int(self.headers["Content-Length"])), dict(self.headers)
        self.server.tried.append(request)
        status = self.server.answer(json.loads(request[0]))
        if status == 200:
            self.server.taken.append(request)
        self.send_response(status)
        self.send_header("Location", self.server.url)
        for name, value in self.server.answer_headers.items():
            self.send_header(name, value)
        self.send_header("Content-Length", "2")
        self.end_headers()
        self.wfile.write(b"ok")

    def log_message(self, *_):
        pass
