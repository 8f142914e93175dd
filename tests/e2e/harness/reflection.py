"""A gRPC client that, like grpcurl, knows only what the server's reflection tells it."""

import queue
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import grpc
from google.protobuf import descriptor_pool, json_format, message_factory
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from harness.processes import PATIENCE_S


def open_channel(address: str) -> grpc.Channel:
    """Shares nothing with other channels, so an earlier failure does not delay it."""
    options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
    return grpc.insecure_channel(address, options)


class ReflectingClient:
    def __init__(self, address: str, token: str = "") -> None:
        self.token = token  # For the calls from now on.
        self._channel = open_channel(address)
        self._database = ProtoReflectionDescriptorDatabase(self._channel)
        self._pool = descriptor_pool.DescriptorPool(self._database)

    def __enter__(self) -> "ReflectingClient":
        return self

    def __exit__(self, *_: object) -> None:
        self._channel.close()

    def services(self) -> set[str]:
        return set(self._database.get_services())

    def methods(self, service: str) -> list[str]:
        return list(self._pool.FindServiceByName(service).methods_by_name)

    def stream(self, path: str, requests: Iterator[bytes]) -> Any:
        """Starts a call of any shape, with serialized messages."""
        return self._channel.stream_stream(path)(
            requests, timeout=PATIENCE_S, metadata=self._metadata()
        )

    @contextmanager
    def work(self, *requests: dict[str, Any]) -> Iterator[Iterator[str]]:
        """Sends these on an agent's stream, which stays open. Gives the kind of each response."""
        request = self.message_type("tunefleet.v1.WorkRequest")
        response = self.message_type("tunefleet.v1.WorkResponse")
        unsent: queue.Queue[bytes] = queue.Queue()
        for fields in requests:
            unsent.put(request(**fields).SerializeToString())
        replies = self.stream("/tunefleet.v1.AgentService/Work", iter(unsent.get, b""))
        try:
            yield (response.FromString(reply).WhichOneof("message") for reply in replies)
        finally:
            replies.cancel()
            unsent.put(b"")

    def message_type(self, name: str) -> Any:
        return message_factory.GetMessageClass(self._pool.FindMessageTypeByName(name))

    def call(self, method: str, request: dict[str, Any]) -> dict[str, Any]:
        """Calls "Service/Method" of tunefleet.v1 in JSON. Raises grpc.RpcError."""
        service, name = f"tunefleet.v1.{method}".split("/")
        described = self._pool.FindServiceByName(service).methods_by_name[name]
        message = json_format.ParseDict(
            request, self.message_type(described.input_type.full_name)()
        )
        reply = self._channel.unary_unary(f"/{service}/{name}")(
            message.SerializeToString(), timeout=PATIENCE_S, metadata=self._metadata()
        )
        response = self.message_type(described.output_type.full_name).FromString(reply)
        return json_format.MessageToDict(response, preserving_proto_field_name=True)

    def is_healthy(self) -> bool:
        serving = b"\x08\x01"  # HealthCheckResponse, which gRPC's own service does not describe.
        check = self._channel.unary_unary("/grpc.health.v1.Health/Check")
        return check(b"", timeout=PATIENCE_S) == serving

    def _metadata(self) -> list[tuple[str, str]]:
        return [("authorization", f"Bearer {self.token}")] if self.token else []
