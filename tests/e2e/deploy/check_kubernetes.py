"""The manifests, on a real API server that has no nodes. See scripts/check-deploy."""

import json
import secrets
import subprocess

import pytest

from harness.installed import run
from harness.processes import Daemon, environment_in, wait_until
from harness.rehearsal import DEPLOY, METRICS_VARIABLES, Part, Rehearsal, free_port, make_secrets


class Kubectl:
    """Knows only the test's own API server."""

    def __init__(self, folder, port, token):
        self.argv = ["kubectl", "--kubeconfig=/dev/null", f"--server=https://127.0.0.1:{port}"]
        self.argv += [f"--token={token}", f"--certificate-authority={folder}/certs/apiserver.crt"]
        self.argv += [
            f"--cache-dir={folder}/cache",
            "--namespace=tunefleet",
            "--warnings-as-errors",
        ]

    def attempt(self, *words, stdin=""):
        argv = [*self.argv, *map(str, words)]
        return subprocess.run(argv, input=stdin, capture_output=True, text=True, check=False)

    def __call__(self, *words, stdin=""):
        done = self.attempt(*words, stdin=stdin)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def get(self, name):
        return json.loads(self("get", name, "--output=json"))


@pytest.fixture
def kubectl(folder):
    store, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    port, token = free_port(), secrets.token_hex()
    (folder / "tokens.csv").write_text(f"{token},operator,1,system:masters\n")
    run("openssl", "genrsa", "-out", folder / "accounts.key", "2048")
    etcd = ["etcd", f"--data-dir={folder}/etcd", f"--initial-cluster=default={peer}"]
    etcd += [f"--listen-client-urls={store}", f"--advertise-client-urls={store}"]
    etcd += [f"--listen-peer-urls={peer}", f"--initial-advertise-peer-urls={peer}"]
    api = ["kube-apiserver", f"--etcd-servers={store}", f"--cert-dir={folder}/certs"]
    api += ["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", f"--secure-port={port}"]
    api += ["--endpoint-reconciler-type=none", f"--token-auth-file={folder}/tokens.csv"]
    api += ["--authorization-mode=RBAC", "--service-cluster-ip-range=10.0.0.0/24"]
    api += ["--service-account-issuer=tunefleet-test"]
    api += [
        f"--service-account-{kind}-file={folder}/accounts.key" for kind in ("key", "signing-key")
    ]
    env = environment_in(folder / "cluster")
    daemons = [Daemon(argv, env, folder / f"{argv[0]}.log") for argv in (etcd, api)]
    client = Kubectl(folder, port, token)

    def ready():
        assert all(each.running() for each in daemons), "the API server did not start"
        return client.attempt("get", "--raw=/readyz").returncode == 0

    try:
        wait_until(lambda: (folder / "certs/apiserver.key").exists() or ready(), "it has a key")
        wait_until(ready, "the API server is ready")
        yield client
    finally:
        for daemon in daemons:
            daemon.kill()


def part_of(pod, program, kubectl):
    """Also checks that the pod's secrets hold what it takes from them."""
    (container,) = pod["containers"]
    volumes = {each["name"]: each for each in pod["volumes"]}
    files = {
        f"{mount['mountPath']}/{key}"
        for mount in container["volumeMounts"]
        if (secret := volumes[mount["name"]].get("secret"))
        for key in kubectl.get(f"secret/{secret['secretName']}")["data"]
    }
    env = {each["name"]: each.get("value", "") for each in container["env"]}
    assert {value for value in env.values() if value.startswith("/etc/")} <= files
    for each in container["env"]:
        if reference := each.get("valueFrom", {}).get("secretKeyRef"):
            assert reference["key"] in kubectl.get(f"secret/{reference['name']}")["data"]
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    probes = [container[f"{kind}Probe"]["httpGet"] for kind in ("startup", "readiness", "liveness")]
    for probe in probes:
        assert env[METRICS_VARIABLES[program]] == f"0.0.0.0:{ports[probe['port']]}"
    capabilities = container["securityContext"]["capabilities"].get("add", [])
    return Part([program], env, capabilities, [probe["path"] for probe in probes])


def test_the_manifests_are_accepted_and_their_commands_run_a_job(kubectl, fleet, folder):
    # As in docs/deploying.md.
    made = make_secrets(folder / "secrets")
    kubectl("apply", "--kustomize", DEPLOY / "kubernetes", "--validate=strict")
    for name in ("server", "agent"):
        kubectl("create", "secret", "generic", f"tunefleet-{name}", f"--from-file={made / name}")
    passwords = f"--from-env-file={made}/passwords.env"
    kubectl("create", "secret", "generic", "tunefleet-passwords", passwords)

    # No controller runs, so this makes the pods, which the namespace's policy has to admit.
    kubectl("create", "serviceaccount", "default")
    pods = {}
    for name in ("deployment/tunefleet-server", "daemonset/tunefleet-agent"):
        template = kubectl.get(name)["spec"]["template"]
        template["metadata"]["name"] = name.split("/")[1]
        kubectl("create", "-f-", stdin=json.dumps({"apiVersion": "v1", "kind": "Pod"} | template))
        pods[template["metadata"]["name"]] = template["spec"]
    selector = ",".join(map("=".join, kubectl.get("service/tunefleet")["spec"]["selector"].items()))
    assert kubectl("get", "pods", "-oname", "-l", selector).split() == ["pod/tunefleet-server"]

    misspelt = kubectl("kustomize", DEPLOY / "kubernetes").replace("livenessProbe", "livelyProbe")
    refusal = kubectl.attempt("apply", "-f-", "--validate=strict", stdin=misspelt)
    assert refusal.returncode != 0
    assert "livelyProbe" in refusal.stderr

    Rehearsal(fleet).run_a_job(*(part_of(pod, name, kubectl) for name, pod in pods.items()))
