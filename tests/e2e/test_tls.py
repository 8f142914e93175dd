"""TLS at the server, and in each of its clients."""

import os
from collections.abc import Iterator
from pathlib import Path

import pytest

import tunefleet
from harness.certificates import Authority
from harness.cli import Tunectl
from harness.fleet import Fleet
from harness.installed import skip_under_sanitizers
from harness.jobs import ScriptedJob, winner
from harness.processes import BIN_DIR, wait_until

# Both stay on this machine, but are not among the spellings that count as loopback.
LISTEN_BEYOND = "127.1:0"
HOST_BEYOND = "0.0.0.0"


@pytest.fixture
def ca(folder: Path) -> Authority:
    return Authority(folder / "site")


@pytest.fixture(autouse=True)
def own_environment() -> Iterator[None]:
    before = dict(os.environ)
    yield
    os.environ.clear()
    os.environ.update(before)


def look_up(tunectl: Tunectl) -> tunefleet.Answer:
    """By libtunefleet, in the environment of `tunectl`."""
    skip_under_sanitizers()
    os.environ.clear()
    os.environ.update(tunectl.env | {"TUNEFLEET_BIN_DIR": str(BIN_DIR)})
    return tunefleet.get_best_config("scripted", backend="host", deadline_ms=200_000)


def assert_told(tunectl: Tunectl, advice: str) -> None:
    complaint = tunectl.run("jobs", status=3).stderr
    assert advice in complaint
    assert complaint.count("\n") == 1
    answer = look_up(tunectl)
    assert advice in answer.note
    assert answer.source != "server"


def port_of(tunectl: Tunectl) -> str:
    return tunectl.env["TUNEFLEET_SERVER"].split(":")[1]


def test_beyond_loopback_needs_tls_and_tokens(fleet: Fleet, ca: Authority) -> None:
    tls = ca.issue("server").flags()
    tokens = ["--admin-token-file", fleet.folder / "admin.token"]
    for listen, flags in (
        ("0.0.0.0:0", tokens),
        ("[::]:0", tokens),
        (LISTEN_BEYOND, []),
        (LISTEN_BEYOND, tls),
    ):
        server = fleet.launch_server(*flags, listen=listen)
        assert server.wait() == 2
        assert "--insecure" in server.output()
    server.env["TUNEFLEET_INSECURE"] = "1"  # A client's.
    server.start()
    assert server.wait() == 2
    fleet.servers.clear()

    said = fleet.start_server("--insecure", listen=LISTEN_BEYOND).output()
    assert "everyone who can reach it" in said
    assert "no TLS" in said
    said = fleet.start_server(*tls, *tokens, listen=LISTEN_BEYOND).output()
    assert "is open" not in said
    assert "no TLS" not in said


def test_bad_files_stop_the_server_with_their_flag(fleet: Fleet, ca: Authority) -> None:
    own, other = ca.issue("server"), ca.issue("other")
    for flags, complaint in (
        (["--tls-cert", own.cert], "together"),
        (["--tls-cert", own.key, "--tls-key", own.cert], "holds no certificate"),
        (["--tls-cert", own.cert, "--tls-key", own.cert], "holds no private key"),
        (["--tls-cert", own.cert, "--tls-key", other.key], "is not the key"),
        (["--tls-client-ca", ca.cert], "needs --tls-cert"),
        ([*own.flags(), "--tls-client-ca", "absent"], "--tls-client-ca: cannot read"),
        (["--trust-socket"], "needs --listen unix:"),
    ):
        server = fleet.launch_server(*flags, listen="127.0.0.1:0")
        assert server.wait() == 2
        assert complaint in server.output()


def test_a_job_and_its_lookup_under_mutual_tls(fleet: Fleet, ca: Authority) -> None:
    admin, nodes = fleet.folder / "admin.token", fleet.folder / "agent.token"
    tokens = ["--admin-token-file", admin, "--agent-token-file", nodes]
    fleet.start_server(
        *ca.issue("server").flags(), "--tls-client-ca", ca.cert, *tokens, listen="127.0.0.1:0"
    )
    own = ca.issue("client")
    unnamed = fleet.tunectl.having(tls_ca=ca.cert, token_file=admin)
    user = fleet.tunectl = unnamed.having(tls_cert=own.cert, tls_key=own.key)
    fleet.start_agent("--tls-ca", ca.cert, *own.flags(), "--token-file", nodes)

    job = ScriptedJob(fleet.folder / "job", "return 3 - x;", range(2))
    assert winner(user.submit(job.file)) == {"x": 1}
    answer = look_up(user.having(server=f"localhost:{port_of(user)}"))
    assert (answer.source, answer.config) == ("server", {"x": 1})
    if (child := os.fork()) == 0:
        os._exit(0 if look_up(user).source == "server" else 1)
    assert os.waitpid(child, 0)[1] == 0

    assert_told(unnamed, "give --tls-cert and --tls-key")
    stranger = Authority(fleet.folder / "elsewhere").issue("client")
    for refused in (stranger, ca.issue("late", days=0)):
        assert_told(user.having(tls_cert=refused.cert, tls_key=refused.key), "refused the certif")
    assert_told(user.having(token_file=""), "asks for a token")
    assert look_up(user.having(token_file="absent")).source == "cache"


def test_each_fault_says_what_to_do_and_renewal_needs_no_restart(
    fleet: Fleet, ca: Authority
) -> None:
    server = fleet.start_server(*ca.issue("server", days=0).flags(), listen="127.0.0.1:0")
    assert "expired" in server.output()
    user = fleet.tunectl.having(tls_ca=ca.cert)
    assert_told(user, "has expired")

    ca.issue("server", hosts="DNS:tune.invalid")
    wait_until(lambda: "not for" in user.run("jobs", status=3).stderr, "it is renewed")
    assert_told(user, "not for 127.0.0.1; call the server by a name that it has (DNS:tune.invalid)")
    assert_told(user.having(server=f"localhost:{port_of(user)}"), "not for localhost")

    ca.issue("server", hosts=f"IP:127.0.0.1,IP:{HOST_BEYOND}")
    wait_until(lambda: user.run("jobs", status=None).returncode == 0, "it is renewed again")
    assert_told(fleet.tunectl, "speaks TLS")
    elsewhere = Authority(fleet.folder / "elsewhere")
    assert_told(user.having(tls_ca=elsewhere.cert), "not from a CA that is trusted")
    agent = fleet.launch_agent("--tls-ca", elsewhere.cert)
    assert agent.wait() == 3
    assert "not from a CA that is trusted" in agent.output()

    remote = fleet.tunectl.having(server=f"{HOST_BEYOND}:{port_of(user)}", token="any")
    assert_told(remote, "not from one of the system's CAs")
    remote.env["SSL_CERT_FILE"] = str(ca.cert)
    remote.run("jobs")
    assert "scripted" in look_up(remote).note  # The server has said that it has none.


@pytest.mark.parametrize("name", ["server.pem", "server.key", "clients.pem"])
def test_the_last_good_files_serve_while_one_is_half_written(
    fleet: Fleet, ca: Authority, name: str
) -> None:
    clients = ca.folder / "clients.pem"
    clients.write_text(ca.cert.read_text())
    flags = [*ca.issue("server").flags(), "--tls-client-ca", clients]
    server = fleet.start_server(*flags, listen="127.0.0.1:0")
    own = ca.issue("client")
    user = fleet.tunectl.having(tls_ca=ca.cert, tls_cert=own.cert, tls_key=own.key)
    file = ca.folder / name
    whole = file.read_text()
    half = whole[: len(whole) // 2]
    texts = ["", half, None, whole + half, "", (2 * whole)[:-8]]  # No two in a row fail alike.
    if file.stem == "server":  # One of the pair is renewed, and the other not yet.
        ca.issue("other")
        texts.append(file.with_stem("other").read_text())

    def warnings() -> list[str]:
        assert server.running(), "the server has ended"
        return [line for line in server.output().splitlines() if "keeping the TLS files" in line]

    for text in texts:
        count = len(warnings())
        file.unlink() if text is None else file.write_text(text)
        (warning,) = wait_until(lambda count=count: warnings()[count:], "the server warns")
        assert name in warning
        user.run("jobs")

    file.write_text(whole)
    elsewhere = Authority(fleet.folder / "elsewhere")
    clients.write_text(elsewhere.cert.read_text())
    own = elsewhere.issue("client")
    newcomer = user.having(tls_cert=own.cert, tls_key=own.key)
    wait_until(lambda: newcomer.run("jobs", status=None).returncode == 0, "it is renewed")
    assert "refused the certif" in user.run("jobs", status=3).stderr


def test_a_token_leaves_in_clear_only_if_the_user_says_so(fleet: Fleet, ca: Authority) -> None:
    fleet.start_server("--admin-token-file", fleet.folder / "token", listen="127.0.0.1:0")
    near = fleet.tunectl.having(token_file=fleet.folder / "token")
    near.run("jobs")
    assert_told(near.having(tls_ca=ca.cert), "does not speak TLS")

    remote = near.having(server=f"{HOST_BEYOND}:{port_of(near)}")
    assert_told(remote, "not sent in clear without --insecure")
    remote.run("jobs", "--insecure")
    assert "scripted" in look_up(remote.having(insecure=1)).note
