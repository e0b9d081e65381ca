"""An HTTP client that takes a few microseconds, where http.client would take longer than the server does."""

import json
import re
import socket
from typing import Any, NamedTuple

import numpy as np
from figures import TOLERANCE
from numpy.typing import NDArray

Floats = NDArray[np.float32]
LENGTH = re.compile(rb"\r\ncontent-length: (\d+)", re.I)
JSON_LENGTH = re.compile(rb"\r\ninference-header-content-length: (\d+)", re.I)


class Reply(NamedTuple):
    status: int
    head: bytes
    body: bytes

    def output(self) -> Floats:
        """The one output of an answer in the Open Inference Protocol."""
        if self.status != 200:
            raise RuntimeError(f"status {self.status}: {self.body!r}")
        match = JSON_LENGTH.search(self.head)
        end = int(match[1]) if match else len(self.body)
        (tensor,) = json.loads(self.body[:end])["outputs"]
        values = np.frombuffer(self.body, "f4", offset=end) if match else np.array(tensor["data"], "f4")
        return values.reshape(tensor["shape"])


def is_close(found: Floats, expected: Floats) -> bool:
    return found.shape == expected.shape and bool(np.abs(found - expected).max() <= TOLERANCE * np.abs(expected).max())


def get(path: str) -> bytes:
    return f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode()


def post(path: str, body: bytes, header: str = "") -> bytes:
    return f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n{header}Content-Length: {len(body)}\r\n\r\n".encode() + body


def infer_json(name: str, x: Floats) -> bytes:
    tensor = {"name": name, "datatype": "FP32", "shape": x.shape, "data": x.ravel().tolist()}
    return json.dumps({"inputs": [tensor]}).encode()


def infer_binary(model: str, name: str, x: Floats, **parameters: Any) -> bytes:
    tensor = {"name": name, "datatype": "FP32", "shape": x.shape, "parameters": {"binary_data_size": x.nbytes}}
    text = json.dumps({"inputs": [tensor], "parameters": {"binary_data_output": True, **parameters}}).encode()
    return post(f"/v2/models/{model}/infer", text + x.tobytes(), f"Inference-Header-Content-Length: {len(text)}\r\n")


class Client:
    def __init__(self, port: int) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=300)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *exception: object) -> None:
        self.socket.close()

    def ask(self, request: bytes) -> Reply:
        self.socket.sendall(request)
        received = self._more()
        while b"\r\n\r\n" not in received:
            received += self._more()
        head, _, body = received.partition(b"\r\n\r\n")
        length = LENGTH.search(head)
        while length and len(body) < int(length[1]):
            body += self._more()
        return Reply(int(head[9:12]), head, body)

    def metric(self, name: str) -> float:
        (value,) = re.findall(rf"^weightmap_{name} (\S+)$", self.ask(get("/metrics")).body.decode(), re.M)
        return float(value)

    def _more(self) -> bytes:
        data = self.socket.recv(1 << 16)
        if not data:
            raise ConnectionError("the server closed the connection")
        return data
