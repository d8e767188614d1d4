"""A click in the workbench, beside the same `why` from Python plus one empty request."""

import json
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np

from reasoner import Reasoner
from reasoner.api.workbench import Workbench
from reasoner.web.server import serving

from .timing import report, seconds


def main() -> None:
    taxi = Reasoner("Taxi-v4")
    states = np.flatnonzero(taxi.world.live)[::10].tolist()
    bench = Workbench(Reasoner("Taxi-v4"))
    with serving(bench) as (address, _):
        bench.check("V(s) >= Q(s, a)")  # the validator has started, and no longer competes for a core
        connection = HTTPConnection(urlsplit(address).netloc)

        def request(method: str, path: str, body: bytes | None = None) -> None:
            connection.request(method, path, body, {"Content-Type": "application/json"})
            response = connection.getresponse()
            response.read()
            if response.status >= 300:
                raise RuntimeError(f"{path} failed")

        def clicks() -> None:
            for state in states:
                request("POST", "/api/click", json.dumps({"state": state}).encode())

        def calls() -> None:
            for state in states:
                taxi.why(state)
                request("GET", "/favicon.ico")

        ours, theirs = (seconds(work) / len(states) for work in (clicks, calls))
    report("A click in the workbench on Taxi", ours, "`why` and an empty request", theirs, "at most 3x")
