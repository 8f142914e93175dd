"""One name stands for several servers, and the first cannot serve."""

import subprocess
import sys

from harness.certificates import Authority
from harness.installed import skip_under_sanitizers
from harness.processes import BIN_DIR, REPOSITORY, paused, wait_until
from harness.views import as_new_user

LOOKUP = """
import tunefleet
print(tunefleet.get_best_config("untuned", backend="host", deadline_ms=9000).note)
"""


def test_agents_tunectl_and_the_library_go_on_to_the_next_address(fleet, folder):
    skip_under_sanitizers()
    ca = Authority(folder / "site")
    tls = ca.issue("server", hosts="DNS:fleet.test").flags()
    admin_url = fleet.database_url
    user, fleet.database_url = as_new_user(fleet, "SUPERUSER")
    first = fleet.start_server(*tls, listen="127.0.0.2:0")
    port = first.address.split(":")[1]
    fleet.database_url = admin_url
    fleet.start_server(*tls, listen=f"127.0.0.3:{port}")
    fleet.postgres.query(admin_url, f"ALTER ROLE {user} NOLOGIN")
    fleet.postgres.query(
        admin_url,
        f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = '{user}'",
    )

    # Nothing listens at the last.
    (folder / "hosts").write_text("".join(f"127.0.0.{last} fleet.test\n" for last in (2, 3, 4)))
    env = {
        "LD_PRELOAD": "libnss_wrapper.so",
        "NSS_WRAPPER_HOSTS": str(folder / "hosts"),
        "TUNEFLEET_SERVER": f"fleet.test:{port}",
        "TUNEFLEET_TLS_CA": str(ca.cert),
    }
    fleet.tunectl.env |= env
    assert fleet.tunectl.json("jobs") == []
    fleet.launch_agent(server=env["TUNEFLEET_SERVER"], env=env)
    wait_until(fleet.agent_ids, "the agent is connected")

    # Lookups need no database, so for them the first has to hang.
    with paused([first.process]):
        note = subprocess.check_output(
            [sys.executable, "-c", LOOKUP],
            env=fleet.tunectl.env
            | {"TUNEFLEET_BIN_DIR": str(BIN_DIR), "PYTHONPATH": str(REPOSITORY / "client/python")},
            text=True,
        )
    assert "untuned" in note  # A server has said that it has none.
    assert "the server at" not in note
