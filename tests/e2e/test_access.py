"""Tokens and their roles."""

import hashlib
import os
import pwd
import re
import subprocess
from base64 import b64encode
from pathlib import Path
from typing import Any

import grpc
import pytest

from harness.cli import Tunectl
from harness.fleet import Fleet, Server
from harness.jobs import ScriptedJob, gated_job, winner
from harness.processes import (
    BIN_DIR,
    PATIENCE_S,
    REPOSITORY,
    environment_in,
    skip_unless_others_reach_the_programs,
    wait_until,
)
from harness.reflection import ReflectingClient

Code = grpc.StatusCode

# Whose calls each role may make, beside anyone's.
INCLUDES = {
    "lookup": {"lookup"},
    "submit": {"lookup", "submit"},
    "agent": {"agent"},
    "admin": {"lookup", "submit", "agent", "admin"},
}


@pytest.fixture
def admin(fleet: Fleet) -> Tunectl:
    """tunectl with the first token of a server, which it has closed."""
    fleet.start_server("--admin-token-file", fleet.folder / "admin.token", "--lease-seconds", 4)
    fleet.tunectl.env["TUNEFLEET_TOKEN"] = (fleet.folder / "admin.token").read_text().strip()
    return fleet.tunectl


def make(admin: Tunectl, name: str, role: str, *flags: object) -> str:
    return admin.run("token", "create", name, "--role", role, *flags).stdout.strip()


def refusal(tunectl: Tunectl, *arguments: object) -> str:
    return tunectl.run(*arguments, status=3).stderr


def documented_rules() -> dict[str, str]:
    """The least role for each RPC, from the table in the manual."""
    page = (REPOSITORY / "docs/security.md").read_text()
    rows = re.findall(r"^\| `(lookup|submit|agent|admin)` \|.*\|(.*)\|$", page, re.MULTILINE)
    return {method: role for role, methods in rows for method in re.findall(r"`(\w+)`", methods)}


def outcome(client: ReflectingClient, path: str, token: str) -> grpc.StatusCode:
    client.token = token
    call = client.stream(path, iter([b""]))
    try:
        next(call, None)
    except grpc.RpcError as error:
        return error.code()
    call.cancel()
    return Code.OK


def test_every_rpc_with_every_role_no_token_and_a_revoked_one(fleet: Fleet, admin: Tunectl) -> None:
    tokens = {role: make(admin, role + "-user", role) for role in INCLUDES}
    strangers = {"none": "", "unknown": "tf_" + 64 * "0", "revoked": make(admin, "gone", "admin")}
    admin.run("token", "revoke", "gone")
    rules = documented_rules()

    with ReflectingClient(fleet.servers[0].address) as client:
        ours = {name for name in client.services() if not name.startswith("grpc.")}
        paths = [f"/{service}/{name}" for service in ours for name in client.methods(service)]
        assert sorted(path.split("/")[2] for path in paths) == sorted(rules)
        for path in paths:
            for who, token in strangers.items():
                assert outcome(client, path, token) == Code.UNAUTHENTICATED, (path, who)
            for role, token in tokens.items():
                allowed = {Code.OK, Code.INVALID_ARGUMENT, Code.NOT_FOUND}  # The request is empty.
                may = rules[path.split("/")[2]] in INCLUDES[role]
                expected = allowed if may else {Code.PERMISSION_DENIED}
                assert outcome(client, path, token) in expected, (path, role)

        public = client.services() - ours
        assert all(re.match(r"grpc\.(health|reflection)\.", name) for name in public)
        for token in (*tokens.values(), *strangers.values()):
            for path in (
                "/grpc.health.v1.Health/Check",
                "/grpc.health.v1.Health/Watch",
                "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
            ):
                assert outcome(client, path, token) == Code.OK, path


def test_the_first_token_closes_a_server_for_good(fleet: Fleet) -> None:
    server = fleet.start_server(listen="127.0.0.1:0")
    assert "this server has no tokens" in server.output()
    agent = fleet.start_agent()
    anyone = fleet.tunectl
    assert "role admin" in anyone.run("token", "create", "a", "--role=lookup", status=2).stderr

    admin = anyone.having(token=make(anyone, "root", "admin"))
    assert "TUNEFLEET_TOKEN" in refusal(anyone, "jobs")
    assert agent.wait() == 3
    assert "asks for a token" in agent.output()

    make(admin, "deputy", "admin")
    assert "no admin token" not in admin.run("token", "revoke", "deputy").stderr
    assert "warning: no admin token is valid" in admin.run("token", "revoke", 1).stderr
    assert '"root" was revoked' in refusal(admin, "jobs")
    server.stop()
    server.start_again()
    assert "no admin token is valid" in server.output()
    refusal(anyone.having(server=server.address), "jobs")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as several users")
@pytest.mark.parametrize("owner", ["root", "nobody"])
def test_without_tokens_other_users_may_only_look_up(fleet: Fleet, owner: str) -> None:
    skip_unless_others_reach_the_programs()
    fleet.folder.chmod(0o755)
    job = ScriptedJob(fleet.folder / "job", "return 1;", [0])
    node = fleet.folder / "node"
    env = environment_in(node)
    node.chmod(0o777)
    argv = [BIN_DIR / "tunefleet-server", "--listen", "localhost:0"]
    argv += ["--metrics-listen", "127.0.0.1:0"]
    argv += ["--database-url", fleet.database_url] if owner == "root" else []
    fleet.servers.append(server := Server(argv, env, node / "server.log", cwd=node, user=owner))
    env["TUNEFLEET_SERVER"] = server.await_address()

    def as_user(user: str, program: str, *words: object) -> subprocess.CompletedProcess[str]:
        command = [str(BIN_DIR / program), *map(str, words)]
        options: dict[str, Any] = {"capture_output": True, "text": True, "timeout": PATIENCE_S}
        return subprocess.run(command, check=False, user=user, env=env, cwd=node, **options)

    submit = ["submit", job.file, "--detach", "--queue", "--target", "host"]
    for words in (submit, ["jobs"], ["token", "create", "me", "--role", "admin"]):
        refused = as_user("daemon", "tunectl", *words)
        assert refused.returncode == 3, refused.stderr
        assert f"you are user {pwd.getpwnam('daemon').pw_uid}" in refused.stderr
    (node / "locks").chmod(0o777)
    flags = ["--allow", "cpu", "--devices", "host", "--work-dir", "work", "--cache-dir", "cache"]
    refused = as_user("daemon", "tunefleet-agent", *flags)
    assert (refused.returncode, "only its owner" in refused.stderr) == (3, True), refused.stderr
    assert "has been no best" in as_user("daemon", "tunectl", "history", job.file).stderr
    for user in (owner, "root"):
        assert as_user(user, "tunectl", *submit).returncode == 0


def test_tokens_are_listed_hashed_and_never_logged(fleet: Fleet, admin: Tunectl) -> None:
    made = admin.json("token", "create", "alice", "--role=submit", "--expires=90d")
    secrets = [admin.env["TUNEFLEET_TOKEN"], made.pop("secret"), make(admin, "alice", "lookup")]
    assert (fleet.folder / "admin.token").stat().st_mode & 0o777 == 0o600
    assert admin.json("token", "list")[1] == made
    assert (made["creator"], made["state"]) == ("admin", "valid")
    assert made["expire_time"] > made["create_time"]
    assert [token["id"] for token in admin.json("token", "revoke", "alice")] == [2, 3]
    admin.run("token", "revoke", "bob", status=1)

    stored = fleet.postgres.query(fleet.database_url, "SELECT * FROM tokens")
    said = [stored, admin.run("token", "list").stdout]
    for mistake in (
        ["token", "revoke", secrets[0]],
        ["token", "create", secrets[0], "--role=admin"],
        ["jobs", "--token-file", secrets[0]],
        ["token", "create", "a b", "--role=admin"],
        ["token", "create", "12", "--role=admin"],
        ["token", "create", "a", "--role=boss"],
        ["token", "create", "a", "--role=admin", "--expires=90"],
    ):
        said.append(admin.run(*mistake, status=2).stderr)
    said += [refusal(admin.having(token=secrets[1]), "jobs"), fleet.servers[0].output()]
    for secret in secrets:
        assert hashlib.sha256(secret.encode()).hexdigest() in stored
        assert secret not in "".join(said)

    brief = admin.having(token=make(admin, "guest", "submit", "--expires=1s"))
    wait_until(lambda: "expired" in brief.run("jobs", status=None).stderr, "it has expired")


def test_a_token_file_may_be_saved_by_any_editor(admin: Tunectl, folder: Path) -> None:
    token = admin.env.pop("TUNEFLEET_TOKEN")
    file = folder / "token"
    file.write_text(f"\ufeff {token}\r\n\r\n")
    admin.run("jobs", "--token-file", file)
    for wrong in ("", f"Made this:\n{token}\n"):
        file.write_text(wrong)
        complaint = admin.having(token_file=file).run("jobs", status=2).stderr
        assert str(file) in complaint
        assert token not in complaint


def test_jobs_and_bests_belong_to_their_submitter(fleet: Fleet, admin: Tunectl) -> None:
    fleet.start_agent(env={"TUNEFLEET_TOKEN": make(admin, "nodes", "agent")})
    alice = admin.having(token=make(admin, "alice", "submit", "--max-priority=2"))
    bob = admin.having(token=make(admin, "bob", "submit"))
    reader = admin.having(token=make(admin, "app", "lookup"))
    job = ScriptedJob(fleet.folder / "job", "return 3 - x;", range(2))

    assert "priority of at most 0" in refusal(bob, "submit", job.file, "--priority=1")
    assert "role submit" in refusal(reader, "submit", job.file)
    refusal(reader, "jobs")
    refusal(reader, "jobs")
    assert len(re.findall('refused ListJobs from .*"app"', fleet.servers[0].output())) == 1
    assert reader.json("doctor")["checks"][-1]["ok"]
    reader.run("best", job.file, status=1)
    status = alice.submit(job.file, "--priority=2")
    assert (status["submitter"], winner(status)) == ("alice", {"x": 1})
    assert reader.best(job.file)["config"] == {"x": 1}
    assert 'submitter "alice" or an admin' in refusal(bob, "revoke", job.file)
    alice.run("revoke", job.file)

    for canceller in (alice, admin):
        waiting = alice.detach(job.file, "--queue", "--target=absent")
        for deed in ("cancel", "finish", "delete"):
            assert f'submitter "alice" or an admin may {deed}' in refusal(bob, deed, waiting)
        assert bob.status(waiting)["state"] == "queued"
        canceller.run("cancel", waiting)
        assert bob.status(waiting)["state"] == "cancelled"
        canceller.run("delete", waiting)


def test_with_tokens_an_idempotency_key_gives_only_ones_own_job(fleet: Fleet) -> None:
    source = {"path": "k.c", "content": b64encode(b"void k(void) {}").decode()}
    kernel = {"sources": ["k.c"], "files": [source], "entry": "k", "language": "c"}
    job = {"kernel": kernel, "parameters": [{"name": "x", "values": [{"int_value": 1}]}]}
    with ReflectingClient(fleet.start_server().address) as client:

        def submit(submitter):
            request = {"job": job, "queue": True, "idempotency_key": "once", "submitter": submitter}
            return client.call("TuningService/SubmitJob", request)["status"]["id"]

        first = submit("alice")
        assert submit("bob") == first
        admin = fleet.tunectl.having(token=make(fleet.tunectl, "root", "admin"))
        client.token = make(admin, "alice", "submit")
        assert submit("") == first
        client.token = make(admin, "bob", "submit")
        with pytest.raises(grpc.RpcError) as refused:
            submit("alice")
        assert refused.value.code() == Code.FAILED_PRECONDITION


def test_a_job_that_a_miss_queued_is_its_parents(fleet: Fleet, admin: Tunectl) -> None:
    fleet.start_agent(env={"TUNEFLEET_TOKEN": make(admin, "nodes", "agent")})
    alice = admin.having(token=make(admin, "alice", "submit"))
    namesake = admin.having(token=make(admin, "tune_on_miss", "submit"))
    keys = {"workloads": {"n": [1]}, "tune_on_miss": {"bounds": {"n": [1, 9]}}}
    (result,) = alice.submit(ScriptedJob(fleet.folder / "job", "return 1;", [0], **keys).file)[
        "results"
    ]
    target = {"device": result["device"], "toolkit": result["toolkit"]}
    miss = {"job_name": "scripted", "target": target, "workload": {"n": {"int_value": 2}}}
    with ReflectingClient(fleet.servers[0].address, alice.env["TUNEFLEET_TOKEN"]) as client:
        client.call("LookupService/GetBestConfig", miss)
    child = wait_until(lambda: alice.json("jobs")[:-1], "the miss has queued a job")[0]["id"]
    alice.watch(child)

    for deed in (["cancel", child], ["revoke", "scripted", "--workload=n=2"]):
        assert 'submitter "alice"' in refusal(namesake, *deed)
        assert alice.run(*deed, status=None).returncode != 3


def test_a_revocation_ends_streams_at_another_server(fleet: Fleet, admin: Tunectl) -> None:
    nodes, user = make(admin, "nodes", "agent"), make(admin, "alice", "submit")
    other = fleet.start_server("--lease-seconds", 4)
    agent = fleet.start_agent(server=other.address, env={"TUNEFLEET_TOKEN": nodes})
    job = gated_job(fleet.folder / "job")
    job_id = admin.detach(job.file)
    job.await_held()

    with ReflectingClient(other.address, user) as client:
        request = client.message_type("tunefleet.v1.WatchJobRequest")(id=job_id)
        watch = client.stream(
            "/tunefleet.v1.TuningService/WatchJob", iter([request.SerializeToString()])
        )
        next(watch)
        admin.run("token", "revoke", "alice")
        with pytest.raises(grpc.RpcError, match="was revoked"):
            list(watch)
    admin.run("token", "revoke", "nodes")
    assert agent.wait() == 3
    assert '"nodes" was revoked' in agent.output()


def test_an_agent_cannot_take_the_leases_of_another_token(fleet: Fleet, admin: Tunectl) -> None:
    fleet.start_agent(env={"TUNEFLEET_TOKEN": make(admin, "nodes", "agent")})
    job = gated_job(fleet.folder / "job")
    job_id = admin.detach(job.file)
    job.await_held()
    listed = admin.json("agents")[0]["id"]
    rows = fleet.postgres.query(
        fleet.database_url, "SELECT id, epoch FROM leases WHERE agent_id IS NOT NULL"
    )
    held = [
        dict(zip(("id", "epoch"), map(int, row.split("|")), strict=True)) for row in rows.split()
    ]
    assert held

    with ReflectingClient(fleet.servers[0].address, make(admin, "other", "agent")) as client:
        crash = [{"measurements": [{"status": "TRIAL_STATUS_CRASHED"}]}]
        for claimed in (listed, listed.split("@")[0]):
            with client.work(
                {"hello": {"agent_id": claimed, "host": "other", "held": held}},
                *({"report": {"lease": lease, "outcomes": crash}} for lease in held),
                {"goodbye": {}},
            ) as responses:
                kinds = list(responses)  # Until the server ends the stream.
            assert kinds.count("revoke") == len(held)

    job.open_gate()
    assert winner(admin.watch(job_id)) == {"x": 5}
    assert {trial["status"] for trial in admin.trials(job_id)} == {"ok"}


def test_tokens_are_checked_while_the_database_is_away(fleet: Fleet, admin: Tunectl) -> None:
    token = make(admin, "app", "lookup")
    fleet.postgres.stop()
    with ReflectingClient(fleet.servers[0].address) as client:
        assert outcome(client, "/tunefleet.v1.LookupService/ListBests", token) == Code.OK
        assert outcome(client, "/tunefleet.v1.LookupService/ListBests", "") == Code.UNAUTHENTICATED


def test_first_tokens_come_from_files_and_stay_revoked(fleet: Fleet) -> None:
    first, nodes = fleet.folder / "first", fleet.folder / "nodes"
    first.write_text("secret\n")
    weak = fleet.launch_server("--admin-token-file", first)
    assert weak.wait() == 2
    assert "32 random characters" in weak.output()
    fleet.servers.clear()

    first.write_text("0123456789abcdef" * 2)
    server = fleet.start_server("--admin-token-file", first, "--agent-token-file", nodes)
    fleet.tunectl.env["TUNEFLEET_TOKEN_FILE"] = str(first)
    fleet.start_agent("--token-file", nodes).stop()
    mistaken = fleet.launch_agent(env={"TUNEFLEET_TOKEN": make(fleet.tunectl, "me", "submit")})
    assert mistaken.wait() == 3
    assert "role agent" in mistaken.output()

    fleet.tunectl.run("token", "revoke", "admin")
    server.stop()
    server.start_again()
    assert "was revoked" in refusal(fleet.tunectl, "jobs")
    first.unlink()
    server.stop()
    server.start_again()
    states = [(token["name"], token["state"]) for token in fleet.tunectl.json("token", "list")]
    assert states == [("admin", "revoked"), ("agent", "valid"), ("me", "valid"), ("admin", "valid")]


def test_the_local_server_asks_for_no_token(tunectl: Tunectl) -> None:
    # A user's profile has these for the site's server.
    at_site = tunectl.having(token="other", tls_ca="absent", tls_cert="absent", token_file="absent")
    assert "asks for no token" in at_site.run("token", "create", "me", "--role=admin").stderr
    assert len(tunectl.json("agents")) == 1
