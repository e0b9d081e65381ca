"""Starting `weightmap serve` on loopback, and talking to it. The build is $WEIGHTMAP_BUILD_DIR."""

import http.client
import json
import os
import re
import shutil
import socket
import subprocess
import time
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[3]
FIXTURES = ROOT / "tests/fixtures"
DEMO = ROOT / "tools/demo_model"
COMMAND = Path(os.environ.get("WEIGHTMAP_BUILD_DIR", ROOT / "build")).resolve() / "bin/weightmap"
PATIENCE = 60  # It only turns a hang into a failure.


def convert(source, output, *options):
    subprocess.run([COMMAND, "convert", source, "-o", output, *options], check=True, capture_output=True)


def put(source, target):
    """Copies a file or a folder under a hidden name, and renames it."""
    target = Path(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    hidden = target.with_name(".incoming")
    (shutil.copytree if Path(source).is_dir() else shutil.copy)(source, hidden)
    hidden.replace(target)


def put_damaged(source, target):
    """The same with one bit of the last weight flipped."""
    data = bytearray(Path(source).read_bytes())
    data[-1] ^= 1
    Path("damaged").write_bytes(data)
    put("damaged", target)


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def assert_close(found, expected):
    assert np.shape(found) == np.shape(expected)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-5)


def tensor(name, array, datatype="FP32"):
    return {"name": name, "shape": list(np.shape(array)), "datatype": datatype, "data": np.ravel(array).tolist()}


def array_of(output):
    return np.reshape(output["data"], output["shape"])


def read_response(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return response.status, json.loads(response.read())


class Server:
    def __init__(self, log_path, *words, env=None):
        self._log_path = log_path
        with open(log_path, "w") as log:
            self.process = subprocess.Popen(
                [COMMAND, "serve", "--json", *map(str, words)], stdout=subprocess.PIPE, stderr=log, env=env
            )
        with self.process.stdout as output:
            line = output.readline()
        assert line and "error" not in json.loads(line), self.log()
        self.address = json.loads(line)
        assert self.address["host"] == "127.0.0.1"
        self.port = self.address["port"]

    def log(self):
        return self._log_path.read_text()

    def events(self, name):
        return re.findall(rf"^\S+Z {name}\b.*", self.log(), re.M)

    def stop(self):
        if self.process.poll() is None:
            self.process.terminate()
        try:
            assert self.process.wait(PATIENCE) == 0, self.log()
        finally:
            self.process.kill()

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), PATIENCE)

    def begin_post(self, path, body):
        """Sends a request, and returns its connection for `read_response`."""
        data = json.dumps(body).encode()
        connection = self.connect()
        connection.sendall(b"POST %s HTTP/1.1\r\nContent-Length: %d\r\n\r\n%s" % (path.encode(), len(data), data))
        return connection

    def raw(self, method, path, body=None, headers=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        try:
            connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers or {})
            response = connection.getresponse()
            return response, response.read()
        finally:
            connection.close()

    def call(self, method, path, body=None, headers=None, status=200):
        response, data = self.raw(method, path, body, headers)
        assert response.status == status, data
        return json.loads(data)

    def get(self, path, status=200):
        return self.call("GET", path, status=status)

    def post(self, path, body, status=200, headers=None):
        return self.call("POST", path, body, headers, status)

    def predict(self, model, x, status=200):
        reply = self.post(f"/v1/models/{model}:predict", {"instances": np.asarray(x).tolist()}, status)
        return reply["predictions" if status == 200 else "error"]

    def metric(self, name):
        (value,) = re.findall(rf"^{re.escape(name)} (\S+)$", self.raw("GET", "/metrics")[1].decode(), re.M)
        return float(value)
