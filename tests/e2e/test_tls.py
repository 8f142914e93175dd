"""TLS at the server, and in each of its clients."""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest

import tunefleet
from harness.certificates import Authority
from harness.cli import Tunectl
from harness.fleet import Fleet
from harness.installed import skip_under_sanitizers
from harness.jobs import ScriptedJob, winner
from harness.processes import BIN_DIR, wait_until
from harness.prometheus import scrape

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


def damaged(pem: str) -> str:
    lines = pem.splitlines(keepends=True)
    return "".join(lines[:2] + lines[3:])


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
    chain, cut = fleet.folder / "chain.pem", fleet.folder / "cut.pem"
    chain.write_text(own.cert.read_text() + damaged(ca.cert.read_text()))
    cut.write_text(own.cert.read_text() + ca.cert.read_text()[:100])
    for flags, complaint in (
        (["--tls-cert", own.cert], "together"),
        (["--tls-cert", own.key, "--tls-key", own.cert], "holds no certificate"),
        (["--tls-cert", own.cert, "--tls-key", own.cert], "holds no private key"),
        (["--tls-cert", own.cert, "--tls-key", other.key], "is not the key"),
        (["--tls-cert", cut, "--tls-key", own.key], f"--tls-cert: {cut} is cut short"),
        (["--tls-cert", chain, "--tls-key", own.key], f"certificate 2 in {chain} is damaged"),
        ([*own.flags(), "--tls-client-ca", chain], "--tls-client-ca: certificate 2 in"),
        (ca.issue("weak", weak=True).flags(), "key too small"),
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


class MutualTls:
    """A server whose files are there to be changed, and a client that it admits."""

    def __init__(self, fleet: Fleet, ca: Authority) -> None:
        self.clients = ca.folder / "clients.pem"
        self.clients.write_text(ca.cert.read_text())
        flags = [*ca.issue("server").flags(), "--tls-client-ca", self.clients]
        self.server = fleet.start_server(*flags, listen="127.0.0.1:0")
        client = ca.issue("client")
        self.user = fleet.tunectl.having(tls_ca=ca.cert, tls_cert=client.cert, tls_key=client.key)

    @contextmanager
    def logs(self, *words: str) -> Iterator[None]:
        """Waits, at its end, for a new line with all the words."""
        known = len(self.server.output())
        yield

        def is_logged() -> bool:
            assert self.server.running(), "the server has ended"
            lines = self.server.output()[known:].splitlines()
            return any(all(word in line for word in words) for line in lines)

        wait_until(is_logged, f"the server logs {words}")


@pytest.mark.parametrize("name", ["server.pem", "server.key", "clients.pem"])
def test_the_last_good_files_serve_while_one_is_half_written(
    fleet: Fleet, ca: Authority, name: str
) -> None:
    tls = MutualTls(fleet, ca)
    file = ca.folder / name
    whole = file.read_text()
    half = whole[: len(whole) // 2]
    faults = [  # No two in a row fail alike.
        (half, "cut short"),
        ("", "holds no"),
        (whole + half, "cut short"),
        (None, "cannot read"),
        (whole + whole[:8], "cut short"),
        ("\n", "holds no"),
        (whole + whole[:-8], "cut short"),
    ]
    if file.suffix == ".pem":
        faults += [(damaged(whole), "certificate 1"), (whole + half + whole, "certificate 2")]
    if file.stem == "server":  # One of the pair is renewed, and the other not yet.
        ca.issue("other")
        faults.append((file.with_stem("other").read_text(), "is not the key"))

    for text, cause in faults:
        with tls.logs("keeping the last good", name, cause):
            file.unlink() if text is None else file.write_text(text)
        tls.user.run("jobs")
    with tls.logs("now using"):
        file.write_text(whole)
    tls.user.run("jobs")


def test_a_bad_renewal_is_told_and_does_not_keep_a_client_ca_trusted(
    fleet: Fleet, ca: Authority
) -> None:
    tls = MutualTls(fleet, ca)
    with tls.logs("keeping the last good", "key too small"):
        ca.issue("server", weak=True)

    elsewhere = Authority(fleet.folder / "elsewhere")
    with tls.logs("now using the client CAs"):
        tls.clients.write_text(elsewhere.cert.read_text())
    own = elsewhere.issue("client")
    tls.user.having(tls_cert=own.cert, tls_key=own.key).run("jobs")
    assert "refused the certif" in tls.user.run("jobs", status=3).stderr

    with tls.logs("server.pem expired at"):
        ca.issue("server", days=0)


def test_a_token_leaves_in_clear_only_if_the_user_says_so(fleet: Fleet, ca: Authority) -> None:
    fleet.start_server("--admin-token-file", fleet.folder / "token", listen="127.0.0.1:0")
    near = fleet.tunectl.having(token_file=fleet.folder / "token")
    near.run("jobs")
    assert_told(near.having(tls_ca=ca.cert), "does not speak TLS")

    remote = near.having(server=f"{HOST_BEYOND}:{port_of(near)}")
    assert_told(remote, "not sent in clear without --insecure")
    remote.run("jobs", "--insecure")
    assert "scripted" in look_up(remote.having(insecure=1)).note


def test_an_unreadable_ssl_cert_file_is_an_error_where_tls_needs_it(fleet, ca):
    server = fleet.start_server(*ca.issue("server").flags(), listen="127.0.0.1:0")
    fleet.tunectl.env["SSL_CERT_FILE"] = missing = str(fleet.folder / "missing.pem")
    fleet.tunectl.having(tls_ca=ca.cert).run("jobs")
    client = ca.issue("client")
    assert_told(fleet.tunectl.having(tls_cert=client.cert, tls_key=client.key), "SSL_CERT_FILE: ")
    agent = fleet.launch_agent(
        *client.flags(), server=server.address, env={"SSL_CERT_FILE": missing}
    )
    assert agent.wait() == 3
    assert missing in agent.output()


def test_a_metric_follows_the_certificates_expiry_and_sighup_ends_nothing(fleet, ca):
    flags = [*ca.issue("server", days=2).flags(), "--metrics-listen", "127.0.0.1:0"]
    server = fleet.start_server(*flags, listen="127.0.0.1:0")

    def days_left():
        return round((scrape(server)["certificate_expiry_time_seconds"] - time.time()) / 86400)

    assert days_left() == 2
    server.signal(signal.SIGHUP)
    ca.issue("server", days=30)
    wait_until(lambda: days_left() == 30, "the metric is the new certificate's")
    assert server.stop() == 0
