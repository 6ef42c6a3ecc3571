"""A relay to a server on loopback that refuses some requests.

Run as a script on the head, it lets those with the right token through to its MLflow.
"""

from hashlib import sha256
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


def ask(port, method, path, body=None, headers=None):
    (line := HTTPConnection("127.0.0.1", port, timeout=120)).request(method, path, body, headers or {})
    answer = line.getresponse()
    return answer.status, answer.read()


def gate(port, refusal, refuses, own_port=0):
    """It answers with the status ``refusal`` where ``refuses(request)``, and else asks ``port``."""

    class Handler(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, content = refusal, b"Refused"
            if not refuses(self):
                status, content = ask(port, self.command, self.path, body, dict(self.headers))
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = do_PUT = do_PATCH = relay

        def log_message(self, *args):
            pass

    return ThreadingHTTPServer(("127.0.0.1", own_port), Handler)


def lacks_token(request):
    return sha256(request.headers.get("Authorization", "").encode()).hexdigest() != Path("lock").read_text()


if __name__ == "__main__":
    gate(5000, 401, lacks_token, own_port=5002).serve_forever()
