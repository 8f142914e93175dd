"""A proxy between agents and their server, which notes what became of each lease."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import grpc

from harness.reflection import ReflectingClient, open_channel

# Takes an agent's WorkRequest, and returns those that the server gets in its place.
Rewrite = Callable[[Any], list[Any]]


@dataclass
class Grant:
    """One lease at one epoch."""

    lease: Any
    granted_at: float
    report: Any = None
    acknowledged_at: float | None = None

    @property
    def x(self) -> int:
        return self.lease.trial.config.values["x"].int_value

    @property
    def measurement(self) -> Any:
        return self.report.outcomes[0].measurements[0]


class Tap(grpc.GenericRpcHandler):
    def __init__(self, socket: Path, server: str, rewrite: Rewrite | None = None) -> None:
        self.address = f"unix:{socket}"
        self.grants: dict[tuple[int, int], Grant] = {}
        self._upstream = server
        self._rewrite = rewrite or (lambda request: [request])
        with ReflectingClient(server) as client:
            self._request = client.message_type("tunefleet.v1.WorkRequest")
            self._response = client.message_type("tunefleet.v1.WorkResponse")
        options = [("grpc.http2.max_ping_strikes", 0)]
        self._server = grpc.server(ThreadPoolExecutor(32), [self], options=options)
        self._server.add_insecure_port(self.address)
        self._server.start()

    def close(self) -> None:
        self._server.stop(None).wait()

    def reported_trials(self) -> list[Grant]:
        grants = list(self.grants.values())
        return [each for each in grants if each.lease.HasField("trial") and each.report is not None]

    def service(self, details: grpc.HandlerCallDetails) -> grpc.RpcMethodHandler:
        def forward(requests: Iterator[bytes], context: grpc.ServicerContext) -> Iterator[bytes]:
            is_work = details.method.endswith("/Work")
            with open_channel(self._upstream) as channel:
                call = channel.stream_stream(details.method)(
                    self._pass_requests(requests) if is_work else requests
                )
                context.add_callback(call.cancel)
                try:
                    for response in call:
                        if is_work:
                            self._note_response(self._response.FromString(response))
                        yield response
                except grpc.RpcError as error:
                    context.abort(error.code(), error.details())

        return grpc.stream_stream_rpc_method_handler(forward)

    def _pass_requests(self, requests: Iterator[bytes]) -> Iterator[bytes]:
        try:
            for request in map(self._request.FromString, requests):
                if request.HasField("report") and (grant := self._find(request.report.lease)):
                    grant.report = request.report
                yield from (each.SerializeToString() for each in self._rewrite(request))
        except grpc.RpcError:
            return  # The agent is gone.

    def _note_response(self, response: Any) -> None:
        if response.HasField("lease"):
            key = (response.lease.id.id, response.lease.id.epoch)
            self.grants[key] = Grant(response.lease, time.monotonic())
        elif response.HasField("acknowledge") and (grant := self._find(response.acknowledge)):
            grant.acknowledged_at = grant.acknowledged_at or time.monotonic()

    def _find(self, lease_id: Any) -> Grant | None:
        return self.grants.get((lease_id.id, lease_id.epoch))
