"""One small MLP, as a SavedModel, under wrk."""

import re

import numpy as np
from figures import run, table

from serving_benchmark import peer_servers
from serving_benchmark.bench import Bench, Server
from serving_benchmark.client import Client, Floats, infer_json, is_close, post

CONNECTIONS = 4
PATH = "/v2/models/m/infer"


def under_load(bench: Bench, server: Server, x: Floats, expected: Floats) -> tuple[float, float, float]:
    """Requests a second, the server's processor time for each in µs, and its private memory in MiB."""
    body = infer_json("x", x)
    script = bench.scratch / "request.lua"
    script.write_text(
        f"wrk.method = 'POST'\nwrk.headers['Content-Type'] = 'application/json'\nwrk.body = '{body.decode()}'\n"
    )
    with Client(server.port) as client:
        for _ in range(200):
            reply = client.ask(post(PATH, body, "Content-Type: application/json\r\n"))
            bench.expect(is_close(reply.output(), expected), "an answer for the MLP is wrong")
    before = server.processor_seconds()
    flags = ["-t1", f"-c{CONNECTIONS}", f"-d{bench.options.peer_seconds}", "-s", script]
    printed = run("wrk", *flags, f"http://127.0.0.1:{server.port}{PATH}")
    used = server.processor_seconds() - before
    bench.expect("Non-2xx" not in printed and "errors" not in printed, f"wrk met errors:\n{printed}")
    (count,), (rate,) = re.findall(r"(\d+) requests in", printed), re.findall(r"Requests/sec:\s*(\S+)", printed)
    return float(rate), used / int(count) * 1e6, server.private_mib()


def measure(bench: Bench) -> str:
    workload = bench.options.workloads / "ensemble"
    x, keras = np.load(workload / "input_0.npy"), np.load(workload / "output_01.npy")
    mlserver_environment, triton_environment = bench.options.mlserver.absolute(), bench.options.triton.absolute()
    models = bench.folder("models")
    peer_servers.export_saved_model(mlserver_environment, workload / "model_01.h5", models / "m/1")
    with bench.serve(models) as server:
        ours = under_load(bench, server, x, keras)
    with peer_servers.mlserver(mlserver_environment, models / "m/1", bench.folder("mlserver")) as server:
        mlserver = under_load(bench, server, x, keras)
    with peer_servers.triton(triton_environment, bench.folder("triton")) as server:
        triton = under_load(bench, server, x, x)

    bench.expect(ours[0] >= 5 * mlserver[0], "weightmap answers less than 5 times as many requests as MLServer")
    bench.expect(ours[1] <= triton[1] / 3, "weightmap takes more than a third of Triton's processor time")
    rows = {"weightmap": ours, "MLServer with TensorFlow": mlserver, "Triton, only echoing the input in Python": triton}
    return table(
        [
            f"an MLP of 181,601 parameters; JSON on {CONNECTIONS} connections",
            "requests/s",
            "CPU µs each",
            "private MiB",
        ],
        [[name, *(f"{figure:,.0f}" for figure in figures)] for name, figures in rows.items()],
    )
