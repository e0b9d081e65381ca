"""Limits, slow clients, slow disks and stopping."""

import contextlib
import fcntl
import gzip
import os
import signal
import zlib

import numpy as np
import pytest
from harness import DEMO, assert_close, eventually, put, read_response

HALF = "/v1/models/half:predict"
BODY = b'{"instances": [1.0, 2.0, 5.0]}'
ANSWER = (200, {"predictions": [3.5, 4.0, 5.5]})
POST = b"POST %s HTTP/1.1\r\n" % HALF.encode()
WHOLE = POST + b"Content-Length: %d\r\n\r\n%s" % (len(BODY), BODY)


@contextlib.contextmanager
def stalled(path):
    """Whoever opens the file waits for the end of the block, as on a dead network disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)  # Unlike SIGIO, it is ignored by default.
        try:
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        except OSError:
            pytest.skip("needs a file system with leases")
        yield lambda: eventually(lambda: fcntl.fcntl(descriptor, fcntl.F_GETLEASE) != fcntl.F_WRLCK)
    finally:
        os.close(descriptor)


def exchange(server, data):
    with server.connect() as connection:
        connection.sendall(data)
        return read_response(connection)


def test_keep_alive_pipelining_chunks_and_continue(server):
    chunked = POST + b"Transfer-Encoding: chunked\r\n\r\n5\r\n%s\r\n19\r\n%s\r\n0\r\n\r\n" % (BODY[:5], BODY[5:])
    with server.connect() as connection:
        for byte in chunked:
            connection.sendall(bytes([byte]))
        assert read_response(connection) == ANSWER
        connection.sendall(POST + b"Expect: 100-continue\r\nContent-Length: %d\r\n\r\n" % len(BODY))
        assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.sendall(BODY)
        assert read_response(connection) == ANSWER
        connection.sendall(WHOLE + b"HEAD /v2 HTTP/1.1\r\n\r\n" + b"GET /v2/health/live HTTP/1.0\r\n\r\n")
        with connection.makefile("rb") as stream:
            parts = stream.read().split(b"HTTP/1.1 200 OK")
    assert [part.split(b"\r\n\r\n")[1] for part in parts[1:]] == [
        b'{"predictions":[3.5,4.0,5.5]}',
        b"",
        b'{"live": true}',
    ]


@pytest.mark.parametrize(
    ("data", "status", "phrase"),
    [
        (b"\x16\x03\x01 hello\r\n\r\n", 400, "not a valid HTTP/1 request"),
        (POST + b"Content-Length: 1\r\nContent-Length: 2\r\n\r\n", 400, "Content-Length"),
        (POST + b"Transfer-Encoding: gzip\r\n\r\n", 501, "chunked"),
        (POST + b"Content-Length: 1000000000000\r\n\r\n", 413, "--max-body"),
        (POST + b"Transfer-Encoding: chunked\r\n\r\nfffffffff\r\n", 413, "--max-body"),
        (POST + b"Transfer-Encoding: chunked\r\n\r\n1;" + b"a" * 100_000, 431, "16384"),
        (POST + b"A: b\r\n" * 100_000, 431, "16384"),
        (b"GET /" + b"a" * 100_000, 431, "16384"),
        (POST + b"Content-Length: 100000\r\n\r\n" + b"[" * 100_000, 400, "nested 32 deep"),
        (POST + b"Content-Encoding: br\r\n\r\n", 415, "gzip or deflate"),
        (
            POST + b"Content-Encoding: gzip\r\nContent-Length: 20\r\n\r\n" + gzip.compress(BODY, mtime=0)[:20],
            400,
            "cut off",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_http(server, data, status, phrase):
    found, reply = exchange(server, data)
    assert (found, phrase in reply["error"]) == (status, True), reply


def test_the_limits_on_sizes(serve, digits):
    server = serve("--max-body", "1M", "--max-response", "100K", "--max-scratch", "100")
    assert "--max-body" in server.post(HALF, BODY.ljust(2 << 20), 413)["error"]
    deflate = {"Content-Encoding": "deflate"}
    assert server.post(HALF, zlib.compress(BODY.ljust(1 << 20)), headers=deflate) == ANSWER[1]
    assert "decompressed" in server.post(HALF, zlib.compress(BODY.ljust(20 << 20)), 413, deflate)["error"]
    assert "--max-scratch" in server.predict("digits", digits[0], 413)
    server = serve("--max-response", "1000")
    assert "outputs would take 1004 bytes" in server.predict("half", np.ones(251), 413)
    assert "--max-response" in server.predict("half", np.full(250, 0.123), 413)


def test_large_uploads_share_one_limit_which_spares_small_ones(serve):
    server = serve("--max-buffered", "1M")
    large = BODY.ljust(700_000)
    assert server.post(HALF, large) == ANSWER[1]
    eventually(lambda: server.metric("weightmap_buffered_bytes") == 0)
    with server.connect() as slow:
        slow.sendall(POST + b"Content-Length: %d\r\n\r\n" % (len(large) + 1) + large)
        eventually(lambda: server.metric("weightmap_buffered_bytes") >= len(large))
        assert "--max-buffered" in server.post(HALF, large, 503)["error"]
        assert server.post(HALF, BODY) == ANSWER[1]
    eventually(lambda: server.metric("weightmap_buffered_bytes") == 0)


def test_a_slow_client_is_cut_off(serve):
    server = serve("--client-timeout", 0.2)
    assert exchange(server, WHOLE[:10])[0] == exchange(server, WHOLE[:-1])[0] == 408


def test_at_the_limit_on_connections_a_waiting_client_gives_way_and_a_served_one_does_not(serve, models):
    server = serve("--max-connections", 2)
    with stalled(models / "half.wmap") as await_reader:
        first, second = (server.begin_post(HALF, {"instances": [1.0, 2.0, 5.0]}) for _ in range(2))
        await_reader()
        assert "--max-connections" in server.get("/v2/health/live", 503)["error"]
    with first, second:
        assert read_response(first) == read_response(second) == ANSWER
        second.sendall(POST)
        eventually(lambda: server.raw("GET", "/v2/health/live")[0].status == 200)
        assert first.recv(1) == b""


def test_a_stalled_model_fills_only_its_own_queue(serve, models, digits):
    x, keras = digits
    server = serve("--threads", 1, "--max-queue", 4)
    with stalled(models / "half.wmap") as await_reader:
        waiting = [server.begin_post(HALF, {"instances": [1.0, 2.0, 5.0]})]
        await_reader()
        waiting += [server.begin_post(HALF, {"instances": [1.0, 2.0, 5.0]}) for _ in range(4)]
        eventually(lambda: server.metric("weightmap_queued_requests") == 4)
        assert "--max-queue" in server.post(HALF, BODY, 503)["error"]
        assert_close(server.predict("digits", x), keras)
        assert server.metric("weightmap_queued_requests") == 3
    assert sorted(read_response(connection)[0] for connection in waiting) == [200] * 4 + [503]
    for connection in waiting:
        connection.close()


def test_requests_that_time_out_or_are_abandoned_leave_the_queue(serve, models):
    server = serve("--threads", 1)
    with stalled(models / "half.wmap") as await_reader:
        with server.begin_post(HALF, {"inputs": [1]}):
            await_reader()
            with server.begin_post(HALF, {"inputs": [1]}):
                eventually(lambda: server.metric("weightmap_queued_requests") == 1)
        eventually(lambda: server.metric("weightmap_queued_requests") == 0)
        eventually(lambda: server.metric("weightmap_connections") == 1)
        hasty = serve("--timeout", 0.1)
        assert "--timeout" in hasty.post(HALF, BODY, 504)["error"]
        hasty.stop()  # Though its worker still waits.
    assert server.post(HALF, BODY) == ANSWER[1]


def test_a_slow_conversion_holds_up_neither_other_models_nor_the_version_before(serve, models, digits):
    x, keras = digits
    put(DEMO / "digits.h5", models / "slow/2/model.h5")
    put(models / "half.wmap", models / "slow/1/model.wmap")
    put(DEMO / "digits.h5", models / "other.h5")
    server = serve("--threads", 1)
    with stalled(models / "slow/2/model.h5") as await_reader:
        waiting = server.begin_post("/v1/models/slow/versions/2:predict", {"instances": x.tolist()})
        await_reader()
        assert_close(server.predict("other", x), keras)
        assert server.post("/v1/models/slow:predict", BODY) == ANSWER[1]
        assert server.get("/v1/models/slow")["model_version_status"][0]["state"] == "LOADING"
    with waiting:
        assert_close(read_response(waiting)[1]["predictions"], keras)
    assert_close(server.predict("slow", x), keras)


def test_sigterm_fails_readiness_but_goes_on_serving_until_a_second_signal(serve):
    server = serve("--drain-delay", 3600)
    server.process.terminate()
    eventually(lambda: server.raw("GET", "/v2/health/ready")[0].status == 503)
    assert server.get("/v2/health/live") == {"live": True}
    response, _ = server.raw("POST", HALF, BODY)
    assert (response.status, response.headers["Connection"]) == (200, "close")


def test_draining_finishes_the_requests_that_have_begun(serve, models):
    server = serve()
    with server.connect() as idle, server.connect() as uploading:
        uploading.sendall(WHOLE[:-1])
        with stalled(models / "half.wmap") as await_reader:
            running = server.begin_post(HALF, {"instances": [1.0, 2.0, 5.0]})
            await_reader()
            server.process.terminate()
            assert idle.recv(1) == b""
            with pytest.raises(ConnectionRefusedError):
                server.connect()
        uploading.sendall(WHOLE[-1:])
        with running:
            assert read_response(running) == read_response(uploading) == ANSWER
    assert server.process.wait(60) == 0
    assert server.events("draining") and server.events("stopped")
