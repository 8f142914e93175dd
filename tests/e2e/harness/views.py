"""The SQL views, as a member of tunefleet_reader sees them."""

import json
import uuid
from typing import Any

from harness.fleet import Fleet


def as_new_user(fleet: Fleet, options: str = "") -> tuple[str, str]:
    """Makes a user, and returns its name and its URL for the fleet's database."""
    name = f"user_{uuid.uuid4().hex}"
    fleet.postgres.query(fleet.database_url, f"CREATE ROLE {name} LOGIN {options}")
    return name, fleet.database_url.replace("//tunefleet@", f"//{name}@")


class Reader:
    def __init__(self, fleet: Fleet) -> None:
        self._postgres = fleet.postgres
        self._url = as_new_user(fleet, "IN ROLE tunefleet_reader")[1]

    def run(self, sql: str) -> str:
        return self._postgres.query(self._url, sql)

    def rows(self, sql: str) -> list[dict[str, Any]]:
        return json.loads(self.run(f"SELECT coalesce(json_agg(asked), '[]') FROM ({sql}) asked"))
