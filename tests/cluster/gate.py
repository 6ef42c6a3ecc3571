"""Run on the head: lets requests with the right token through to its MLflow."""

from hashlib import sha256
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Gate(BaseHTTPRequestHandler):
    def relay(self):
        body, status, content = self.rfile.read(int(self.headers.get("Content-Length", 0))), 401, b""
        if sha256(self.headers.get("Authorization", "").encode()).hexdigest() == Path("lock").read_text():
            (line := HTTPConnection("127.0.0.1", 5000)).request(self.command, self.path, body, self.headers)
            answer = line.getresponse()
            status, content = answer.status, answer.read()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = relay

    def log_message(self, *args):
        pass


ThreadingHTTPServer(("127.0.0.1", 5002), Gate).serve_forever()
