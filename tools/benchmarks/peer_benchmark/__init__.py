"""The peer benchmark. The modules under `workers` run in the peers' environment; the rest need only Python."""
