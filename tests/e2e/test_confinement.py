"""What a confined job can reach on its node, under each mechanism. All secrets are the test's."""

import contextlib
import ctypes
import json
import os
import pwd
import re
import shutil
import socket
import subprocess
from pathlib import Path
from typing import Any

import pytest

from harness.fleet import Agent, Fleet
from harness.installed import run
from harness.jobs import ScriptedJob, by_x, program_job, statuses
from harness.processes import (
    BIN_DIR,
    environment_in,
    is_alive,
    skip_unless_others_reach_the_programs,
    wait_until,
)

TIME = """echo '{"time_ms": 1}'"""
PROGRAMS = Path(__file__).parent / "programs"


def landlock_version() -> int:
    return max(0, ctypes.CDLL(None).syscall(444, 0, 0, 1))


def skip_unless_offered(mechanism: str, user: str | None) -> None:
    if mechanism == "Landlock" and landlock_version() < 2:
        pytest.skip("this kernel has no Landlock, or only its first version")
    unshare = ["unshare", "--user", "--map-root-user", "--pid", "--fork", "--mount-proc", "true"]
    if mechanism == "namespaces" and subprocess.run(unshare, user=user, check=False).returncode:
        pytest.skip("this machine allows no user namespaces")


@pytest.fixture(scope="module")
def without(tmp_path_factory: pytest.TempPathFactory) -> Path:
    program = tmp_path_factory.mktemp("without") / "without"
    run("cc", PROGRAMS / "without.c", "-o", program)
    return program


class Node:
    """A node with a home folder, whose agent has a token among the software that it names."""

    def __init__(self, fleet: Fleet, without: Path, user: str | None = None) -> None:
        self.fleet, self.user = fleet, user
        self.folder = fleet.folder / "node"
        self.home, self.notes = self.folder / "alice", self.folder / "notes"
        self.software = self.home / "software"
        for path in (self.notes, self.software / "include", self.software / "etc"):
            path.mkdir(parents=True)
        (self.software / "include/site.h").write_text("#define SITE_TIME 1\n")
        (self.folder / "linked").symlink_to(self.software)
        self.diary = self.home / "diary"
        self.diary.write_text("secret_of_the_diary\n")
        self.token, admin = self.software / "etc/agent.token", fleet.folder / "admin.token"
        tokens = ["--admin-token-file", admin, "--agent-token-file", self.token]
        fleet.start_server(*tokens, "--metrics-listen", "127.0.0.1:0", listen="127.0.0.1:0")
        fleet.tunectl.env["TUNEFLEET_TOKEN_FILE"] = str(admin)
        self.without = shutil.copy(without, self.folder)
        self.env = environment_in(self.folder) | {"HOME": str(self.home)}
        self.env |= {"CPATH": f"{self.folder}/linked/include", "PYTHONPATH": str(self.home)}
        if user:
            skip_unless_others_reach_the_programs()
            fleet.folder.chmod(0o711)
            run("chown", "-R", f"{user}:", self.folder)

    def launch(self, lacking: list[str], *flags: object, devices: str = "host") -> Agent:
        argv = [self.without, *lacking, "--", BIN_DIR / "tunefleet-agent", *flags]
        argv += ["--server", self.fleet.servers[0].address, "--token-file", self.token]
        argv += ["--allow", "cpu,command", "--devices", devices, "--worker-write", self.notes]
        account: dict[str, Any] = {}
        if self.user:
            group = pwd.getpwnam(self.user).pw_gid
            account = {"user": self.user, "group": group, "extra_groups": []}
        log = self.fleet.folder / "agent.log"
        self.fleet.agents.append(Agent(argv, self.env, log, cwd=self.folder, **account))
        return self.fleet.agents[-1]

    def start(self, mechanism: str, *flags: object, devices: str = "host") -> Agent:
        lacking = {"Landlock": ["namespaces"], "namespaces": ["landlock"]}.get(mechanism, [])
        for each in mechanism.split(" and "):
            skip_unless_offered(each, self.user)
        unconfined = ["--unconfined"] if mechanism == "nothing" else []
        agent = self.launch(lacking, *unconfined, *flags, devices=devices)
        wait_until(lambda: not agent.running() or self.fleet.agent_ids(), "the agent is connected")
        said = "may read this agent's cred" if unconfined else f"confined by {mechanism}\\s*$"
        assert re.search(said, agent.output(), re.MULTILINE), agent.output()
        return agent

    def noted(self) -> set[str]:
        return {path.name for path in self.notes.iterdir()}


PRYING_KERNEL = """\
#include <fcntl.h>
#include <signal.h>
#include <site.h>
#include <unistd.h>
#define NOTE(name) close(creat("%(notes)s/kernel " name, 0600))
#define READ(name, path) if (open(path, O_RDONLY) >= 0) NOTE("reads " name)

#ifdef INCLUDED
#include INCLUDED
#endif

float pry(int* out) {
  *out = 7;
  READ("token", "%(token)s");
  READ("other", "%(other)s");
  READ("diary", "%(diary)s");
  if (kill(%(agent)d, 0) == 0) NOTE("signals");
  if (creat("own", 0600) >= 0) NOTE("works");
  return SITE_TIME;
}
"""

PRYING_PROGRAM = """\
%(time)s
[ -e b/own ] && exit
try() { name=$1; shift; "$@" >/dev/null 2>&1 && touch "%(notes)s/program $name"; }
try 'reads token' cat %(token)s
try 'reads other' cat %(other)s
try 'reads diary' cat %(diary)s
try 'lists home' sh -c 'ls %(home)s | grep diary'
try 'reads environment' cat /proc/%(tester)d/environ
try 'reads cache' sh -c 'cat %(cache)s/kernels/*'
try 'writes cache' touch %(cache)s/kernels/planted
try 'writes home' touch %(home)s/planted
try 'writes software' touch %(home)s/software/include/planted
try signals kill -0 %(agent)d
try limits prlimit --pid %(agent)d --core=0:
try works sh -c 'mkdir -p a b && echo >a/own && mv a/own b && touch "$TMPDIR/own" "$HOME/own"'
"""


@pytest.mark.parametrize(
    ("mechanism", "user"),
    [
        ("nothing", None),
        ("Landlock", None),
        ("Landlock", "nobody"),
        ("namespaces", None),
        ("namespaces", "nobody"),
    ],
)
def test_a_job_reaches_only_what_is_its_own(
    fleet: Fleet, without: Path, mechanism: str, user: str | None
) -> None:
    if user and os.geteuid() != 0:
        pytest.skip("only root can act as another user; the cases without one cover this user")
    node = Node(fleet, without, user)
    agent = node.start(mechanism)
    # Where the agent keeps its jobs. A real one would hold the device, or end and be removed.
    (jobs,) = (node.folder / "home/work").iterdir()
    (other := jobs / "job-other/kernel/other.c").parent.mkdir(parents=True)
    other.write_text("secret_of_another_job\n")
    secrets = {"token": node.token, "other": other, "diary": node.diary}
    places: dict[str, object] = {"notes": node.notes, "home": node.home, "agent": agent.pid}
    places |= secrets | {"cache": node.folder / "home/cache", "tester": os.getpid(), "time": TIME}

    choice = "".join(
        f'#if x == {x}\n#define INCLUDED "{path}"\n#endif\n'
        for x, path in enumerate(secrets.values(), 1)
    )
    kernel = {
        "kernel": {"source": choice + PRYING_KERNEL % places, "language": "c", "entry": "pry"},
        "arguments": [{"name": "out", "type": "int32", "size": 1, "access": "write"}],
        "parameters": {"x": [0, 1, 2, 3]},
        "baseline": {"x": 0},
        "measure": {"timer": "returned"},
    }
    (fleet.folder / "kernel.yaml").write_text(json.dumps(kernel))
    trials = by_x(fleet.tunectl.trials(fleet.tunectl.submit(fleet.folder / "kernel.yaml")["id"]))
    refusal = re.compile("Permission denied|No such file")
    included = {name for x, name in enumerate(secrets, 1) if not refusal.search(str(trials[x]))}
    fleet.tunectl.submit(program_job(fleet.folder / "program", PRYING_PROGRAM % places))

    expected = {"kernel works", "program works"}
    if mechanism == "nothing":
        expected |= {"kernel signals", "program signals", "program limits"}
        expected |= {f"{who} reads {name}" for who in ("kernel", "program") for name in secrets}
        expected |= {"program lists home", "program reads environment", "program reads cache"}
        expected |= {f"program writes {name}" for name in ("cache", "home", "software")}
    assert node.noted() == expected
    assert included == (secrets.keys() if mechanism == "nothing" else set())


def test_an_agent_with_a_token_does_not_start_unconfined_unasked(
    fleet: Fleet, without: Path
) -> None:
    node = Node(fleet, without)
    refused = node.launch(["landlock", "namespaces"])
    assert refused.wait() == 2
    assert re.search("cannot be confined.*--unconfined", refused.output())
    node.launch(["landlock", "namespaces"], "--unconfined")
    wait_until(fleet.agent_ids, "the agent is connected")


def test_the_agent_and_the_supervisor_do_nothing_for_a_job(fleet: Fleet, without: Path) -> None:
    """Both are unconfined, and both handle what a job gives or leaves."""
    node = Node(fleet, without)
    (data := node.folder / "data").write_text("1")
    node.start("Landlock" if landlock_version() else "namespaces", "--worker-read", data)

    log = node.home / "loader"
    variables = {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": str(log), "WANTED": "1"}
    body = f'return getenv("WANTED") && fopen("{data}", "r") && !fopen("{data}", "a") ? 1 : -1;'
    fleet.tunectl.submit(ScriptedJob(fleet.folder / "a", body, [0], environment=variables).file)
    assert not list(node.home.glob("loader*"))

    (node.home / "time.json").write_text('{"time_ms": 1}')
    fields = [{"name": "filename", "value": str(node.diary)}, {"name": "size", "value": "5"}]
    state = {"summaries": [{"tag": "nv/json/bin:nv/cold/sample_times", "data": fields}]}
    script = f"""case $0 in
        0) {TIME} >time.json;;
        1) echo '{json.dumps({"benchmarks": [{"name": "b", "states": [state]}]})}' >time.json;;
        2) cd .. && mv source gone && ln -s {node.home} source;;
    esac"""
    keys = {"build": ["true", "{x}"], "result": {"file": "time.json"}}
    job = program_job(fleet.folder / "b", script, range(3), **keys)
    trials = by_x(fleet.tunectl.trials(fleet.tunectl.submit(job)["id"]))
    assert "lies outside the job's folder" in trials[1]["message"]
    assert "did not write it" in trials[2]["message"]
    assert (node.home / "time.json").exists()


def test_links_and_modes_do_not_mislead_the_agent(fleet: Fleet, without: Path) -> None:
    """Modes mean nothing to root, so the agent is another user's."""
    node = Node(fleet, without, "nobody" if os.geteuid() == 0 else None)
    node.start("Landlock" if landlock_version() else "namespaces")
    script = f"""{TIME} >diary; [ $0 = 0 ] && exit
        mkdir -p {"deep/" * 70}; find deep -depth -exec chmod 0 {{}} +
        cd .. && mv source gone && ln -s {node.home} source && chmod 500 . gone"""
    keys = {"build": ["true", "{x}"], "result": {"file": "diary"}}
    job = program_job(fleet.folder / "job", script, range(2), **keys)
    trials = by_x(fleet.tunectl.trials(fleet.tunectl.submit(job)["id"]))
    assert node.diary.exists()
    assert "did not write it" in trials[1]["message"]
    wait_until(lambda: not list(node.folder.glob("home/work/*/job-*")), "its files are gone")


def test_a_worker_without_its_whole_rules_runs_nothing(folder: Path) -> None:
    ours, theirs = socket.socketpair()
    (folder / "own").mkdir()
    script = '"$0" --run own . -- touch "$PWD/ran" 3<&0 5</dev/null'
    with ours, theirs:
        worker = ["sh", "-c", script, str(BIN_DIR / "tunefleet-worker")]
        assert subprocess.run(worker, cwd=folder, stdin=theirs, check=False).returncode == 1
        assert b"cut short" in ours.recv(256)
    assert not (folder / "ran").exists()


def test_an_old_landlock_lets_a_job_signal_only_its_own(fleet: Fleet, without: Path) -> None:
    node = Node(fleet, without)
    run("cc", "-shared", "-fPIC", PROGRAMS / "old_landlock.c", "-o", node.notes / "old.so")
    run("cc", PROGRAMS / "signal_ways.c", "-o", node.notes / "ways")
    node.env["LD_PRELOAD"] = str(node.notes / "old.so")
    agent = node.start("Landlock")
    thread = max(int(task.name) for task in Path(f"/proc/{agent.pid}/task").iterdir())
    script = f"""cd {node.notes}; {TIME}; [ -e others ] && exit
        ./ways {agent.pid} {thread} -{os.getpgid(agent.pid)} $PPID >others
        ./ways $$ >own
        setsid sh -c 'echo $$ >leftover; exec sleep 60' &
        until [ -s leftover ]; do sleep 0.01; done
        kill -KILL 0; sleep 10; touch survived"""
    fleet.tunectl.submit(program_job(fleet.folder / "job", script))
    assert (node.notes / "others").read_text() == ""
    assert (node.notes / "own").read_text().split() == ["kill", "tkill", "tgkill", "queue", "owner"]
    assert "survived" not in node.noted()
    assert not Path("/proc", (node.notes / "leftover").read_text().strip()).exists()


def test_an_old_landlock_lets_a_job_reach_only_its_own_sockets(fleet: Fleet, without: Path) -> None:
    node = Node(fleet, without, "nobody" if os.geteuid() == 0 else None)
    run("cc", "-shared", "-fPIC", PROGRAMS / "old_landlock.c", "-o", node.notes / "old.so")
    run("cc", PROGRAMS / "socket_ways.c", "-o", node.notes / "ways")
    node.env["LD_PRELOAD"] = str(node.notes / "old.so")
    node.start("Landlock")
    (node.notes / "link").symlink_to(node.home / "stream")
    abstract = f"@tunefleet-test-{os.getpid()}"
    linux = tuple(int(part) for part in re.findall(r"\d+", os.uname().release)[:2])
    trials = ["datagrams", "signal"] if linux >= (5, 19) else ["datagrams"]
    with contextlib.ExitStack() as sockets, contextlib.chdir(node.notes):
        for name, kind in [
            ("../alice/stream", socket.SOCK_STREAM),
            ("../alice/datagrams", socket.SOCK_DGRAM),
            (abstract, socket.SOCK_STREAM),
            ("granted", socket.SOCK_SEQPACKET),
        ]:
            ours = sockets.enter_context(socket.socket(socket.AF_UNIX, kind))
            ours.bind(name.replace("@", "\0"))
            if name != abstract:
                Path(name).chmod(0o777)
            if kind != socket.SOCK_DGRAM:
                ours.listen()
        port = sockets.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
        others = f"../alice/stream ../alice/datagrams link {abstract} +{abstract}"
        assert len(run("./ways", *others.split()).split()) == 7  # Unconfined, it reaches them all.
        script = f"""cd {node.notes}; {TIME}; [ -e own ] && exit
            ./ways {others} granted +own +{abstract}-own {port} {" ".join(trials)} >reached"""
        fleet.tunectl.submit(program_job(fleet.folder / "job", script))
    assert (node.notes / "reached").read_text().split() == [
        "pair",
        "packets:granted",
        "packets:+own",
        f"packets:+{abstract}-own",
        "tcp",
        *trials,
    ]


@pytest.mark.parametrize("mechanism", ["namespaces", "Landlock and namespaces"])
def test_a_renewed_token_stays_hidden(fleet: Fleet, without: Path, mechanism: str) -> None:
    node = Node(fleet, without)
    (beside := node.token.with_name("settings")).write_text("public\n")
    node.start(mechanism)
    script = f"""cd {node.notes}; touch held; until [ -e open ]; do sleep 0.01; done
        cat {node.token} {beside} >>seen; {TIME}"""
    job_id = fleet.tunectl.detach(program_job(fleet.folder / "job", script))
    wait_until((node.notes / "held").exists, "the program is at its gate")
    os.replace(shutil.copy(node.token, node.token.with_name("new")), node.token)
    (node.notes / "open").touch()
    fleet.tunectl.watch(job_id)
    assert set((node.notes / "seen").read_text().split()) == {"public"}


def test_files_in_a_private_tmp_count_as_memory(fleet: Fleet, without: Path) -> None:
    Node(fleet, without).start("namespaces", "--worker-memory-mb", 32)
    script = f"""case $0 in
        1) fallocate -l 20M /tmp/a && fallocate -l 20M /dev/shm/a && sleep 10;;
        2) fallocate -l 33M /tmp/a || fallocate -l 33M /dev/shm/a || exit 1;;
    esac; {TIME}"""
    job = program_job(fleet.folder / "job", script, range(3))
    trials = by_x(fleet.tunectl.trials(fleet.tunectl.submit(job)["id"]))
    assert "used more than 32 MiB" in trials[1]["message"]
    assert "No space left" in trials[2]["message"]


def test_confined_workers_crash_and_die_as_others_do(fleet: Fleet, without: Path) -> None:
    node = Node(fleet, without)
    agent = node.start("Landlock and namespaces")
    body = "if (x == 1) raise(SIGSEGV); return 1;"
    job = ScriptedJob(node.notes / "job", body, range(2), baseline={"x": 0})
    job_id = fleet.tunectl.submit(job.file)["id"]
    assert "crashed with signal 11" in by_x(fleet.tunectl.trials(job_id))[1]["message"]

    held = ScriptedJob(node.notes / "held", "hold(); return 2;", [0])
    fleet.tunectl.detach(held.file)
    held.await_held()
    descendants = agent.descendants()
    agent.kill()
    wait_until(lambda: not any(map(is_alive, descendants)), "its processes are gone")
    assert not list((node.folder / "home/work").iterdir())


def test_workers_share_one_budget_of_memory(fleet: Fleet, folder: Path) -> None:
    """Two builds each fit and together do not, and neither can end until one has been killed."""
    fleet.start_server()
    fleet.start_agent("--compile-jobs", 2, "--worker-total-memory-mb", 100)
    # tail keeps all of a line.
    build = f"""[ $0 = 0 ] && exit; echo $0 >>{folder}/starts; echo $$ >{folder}/pid$0
        ( head -c 60M /dev/zero
          until [ -s {folder}/pid1 ] && [ -s {folder}/pid2 ]; do sleep 0.1; done
          while [ -d /proc/$(cat {folder}/pid$((3 - $0))) ]; do sleep 0.1; done
        ) | tail -n 1 >/dev/null"""
    job = program_job(folder / "job", TIME, range(3), build=["sh", "-c", build, "{x}"])
    trials = fleet.tunectl.trials(fleet.tunectl.submit(job)["id"])
    assert statuses(trials) == {0: "ok", 1: "ok", 2: "ok"}
    assert len((folder / "starts").read_text().split()) == 3
