"""The quick checks of what is shipped. scripts/check-deploy has the rest."""

import re
import subprocess

import pytest

from harness.installed import run
from harness.processes import BIN_DIR
from harness.rehearsal import DEPLOY


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        (["sub"], ["submit"]),
        (["--server", "local", "local", "st"], ["start", "stop", "status"]),
        (["local", "r"], []),  # A hidden command.
        (["local", "start", "--j"], ["--json"]),
        (["submit", "--priority", "=", "1", "my"], ["my job.yaml"]),
        (["submit", "--priority", ""], []),
        (["completion", ""], ["bash", "zsh", "fish"]),
    ],
)
def test_bash_completes(tunectl, folder, words, offered):
    (folder / "my job.yaml").touch()
    script = tunectl.run("completion", "bash").stdout
    script += 'COMP_WORDS=(tunectl "$@") COMP_CWORD=$#; _tunectl; printf "%s\\n" "${COMPREPLY[@]}"'
    (folder / "script").write_text(script)
    assert list(filter(None, run("bash", "script", *words, cwd=folder).splitlines())) == offered


def test_another_shell_is_refused(tunectl):
    assert "bash, zsh or fish" in tunectl.run("completion", "csh", status=2).stderr


def test_the_files_set_only_variables_that_are_read():
    def variables_in(*patterns):
        files = [file for pattern in patterns for file in DEPLOY.glob(pattern)]
        return {name for file in files for name in re.findall(r"TUNEFLEET_\w+", file.read_text())}

    helps = "".join(run(BIN_DIR / f"tunefleet-{name}", "--help") for name in ("server", "agent"))
    read = {*re.findall(r"TUNEFLEET_\w+", helps), *variables_in("grafana/provisioning/*/*")}
    assert variables_in("Dockerfile", "*/*.yaml", "slurm/*", "systemd/*") <= read


def test_renewing_the_certificate_keeps_the_other_secrets(folder):
    def make(*names):
        run(DEPLOY / "make-secrets.sh", folder / "my secrets", *names)
        return {each: each.read_bytes() for each in folder.rglob("*") if each.is_file()}

    before, after = make("old.example.org"), make("tune.example.org", "192.0.2.1", "::1")
    assert {each.name for each in after if after[each] != before[each]} == {
        "server.crt",
        "server.key",
    }
    assert all(each.stat().st_mode & 0o077 == 0 for each in after if each.suffix != ".crt")
    verify = [
        "openssl",
        "verify",
        "-x509_strict",
        "-CAfile",
        "agent/ca.crt",
        "-purpose",
        "sslserver",
    ]
    for name in (["-verify_hostname", "tune.example.org"], ["-verify_ip", "192.0.2.1"]):
        run(*verify, *name, "server/server.crt", cwd=folder / "my secrets")

    argv = [DEPLOY / "make-secrets.sh", folder / "other", "tune.example.org:7470"]
    refusal = subprocess.run(argv, capture_output=True, text=True, check=False)
    assert refusal.returncode == 2
    assert "give no port" in refusal.stderr


def test_the_sample_volume_lasts_two_weeks_by_our_own_sizing():
    manual = (DEPLOY.parent / "docs/operating.md").read_text()
    (daily_gb,) = re.findall(r"(\d+) GB a day", manual)
    (tib,) = re.findall(r"storage: (\d+)Ti", (DEPLOY / "kubernetes/postgres.yaml").read_text())
    assert int(tib) << 40 > 14 * int(daily_gb) * 10**9
