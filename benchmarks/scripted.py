"""A chat server on loopback that plays a model for tests/problems/square, and keeps its own bill."""

import json
import random
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from common import ROOT

KERNEL = (ROOT / "tests/candidates/repeats.cu").read_text()


class ScriptedModel(ThreadingHTTPServer):
    """A share `new` of its replies are correct kernels that nobody has seen. The rest are old ones, or no code."""

    def __init__(self, seed: int, new: float, slowest: float = 0) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.draw, self.new, self.slowest = random.Random(seed), new, slowest
        self.calls = self.tokens = 0
        self.lock = threading.Lock()
        self.settings = {"url": f"http://127.0.0.1:{self.server_port}", "model": "scripted", "max_tokens": 2000}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def answer(self, size: int) -> dict[str, object]:
        with self.lock:
            self.calls += 1
            self.tokens += size // 4 + 500
            number, kind, delay = self.calls, self.draw.random(), self.draw.uniform(0, self.slowest)
        time.sleep(delay)
        code = f"```cuda\n{KERNEL}constexpr int kReply = {number if kind < self.new else 0};\n```\n"
        message = {"content": f"Idea: reply {number}\n" + (code if kind < (1 + self.new) / 2 else "")}
        return {"choices": [{"message": message}], "usage": {"prompt_tokens": size // 4, "completion_tokens": 500}}

    def handle_error(self, *_: object) -> None:
        """A client that was killed is expected."""


class Handler(BaseHTTPRequestHandler):
    server: ScriptedModel

    def do_POST(self) -> None:
        request = self.rfile.read(int(self.headers["Content-Length"]))
        body = json.dumps(self.server.answer(len(request))).encode()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass
