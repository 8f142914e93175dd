"""What a job's kernel, compiler, build and program can see and do on a node."""

import json
import os
import pwd
import subprocess

import grpc
import pytest

from harness.fleet import Agent
from harness.jobs import ScriptedJob, by_x, program_job
from harness.processes import (
    BIN_DIR,
    PATIENCE_S,
    environment_in,
    is_alive,
    skip_unless_others_reach_the_programs,
    wait_until,
)
from harness.tap import Tap

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can change to another user")

TIME = """echo '{"time_ms": 1}'"""

# Notes what the process that runs it has, in the folder $0, under the name $1.
WITNESS = """\
#!/bin/sh
cd "$(dirname "$0")"
env -0 >"$1.env"
cat /proc/self/status /proc/self/limits >"$1.status"
stat -c '%a %u' "$TMPDIR" >"$1.folder"
"""
PLACES = ["compiler", "kernel", "build", "program"]


def open_folder(path):
    path.mkdir()
    path.chmod(0o777)
    return path


class Witness:
    """Runs a kernel job and a whole program, which note what they find in each of PLACES."""

    def __init__(self, folder):
        self.folder = open_folder(folder / "witness")
        self.script = self.folder / "witness.sh"
        self.script.write_text(WITNESS)
        wrapper = self.folder / "wrapper.sh"
        wrapper.write_text(f'#!/bin/sh\n{self.script} compiler\nexec "$@"\n')
        for script in (self.script, wrapper):
            script.chmod(0o755)
        body = f'static int done; if (!done++ && system("{self.script} kernel")) abort(); return 1;'
        self.kernel = ScriptedJob(folder / "kernel", body, [0])
        self.kernel.change(kernel={"options": ["-wrapper", str(wrapper)]})
        self.program = program_job(
            folder / "program",
            f"{self.script} program && {TIME}",
            build=[str(self.script), "build"],
        )

    def run(self, tunectl):
        tunectl.run("submit", self.kernel.file, self.program)

    def variables(self, place):
        entries = (self.folder / f"{place}.env").read_text().split("\0")
        return dict(entry.split("=", 1) for entry in entries if entry)

    def fact(self, place, name):
        lines = (self.folder / f"{place}.status").read_text().splitlines()
        return next(line[len(name) :].split() for line in lines if line.startswith(name))

    def mode_and_owner(self, place):
        return (self.folder / f"{place}.folder").read_text().split()


def test_jobs_get_only_what_they_need(fleet, folder):
    kept = {"CUDA_HOME": "/opt/cuda", "LOADEDMODULES": "gcc", "SLURM_JOB_ID": "7", "SITE_A": "a"}
    kept["MY_API_KEY"] = "named"
    dropped = {"EDITOR": "vi", "SLURM_JWT": "j", "SITE_TOKEN": "t", "SSH_AUTH_SOCK": "/s"}
    dropped |= {"https_proxy": "http://me:secret@proxy.invalid", "TUNEFLEET_DATABASE_URL": "u"}
    fleet.start_server()
    flags = ["--worker-env", "SITE_*,MY_API_KEY,GIVEN=1=2", "--worker-file-mb", 64]
    fleet.start_agent(*flags, "--worker-max-threads", 15000, env=kept | dropped)
    witness = Witness(folder)
    witness.run(fleet.tunectl)
    for place in PLACES:
        variables = witness.variables(place)
        assert variables.items() >= (kept | {"GIVEN": "1=2"}).items(), place
        assert not variables.keys() & dropped.keys(), place
        assert witness.fact(place, "NoNewPrivs:") == ["1"]
        assert witness.fact(place, "Max core file size")[:2] == ["0", "0"]
        assert witness.fact(place, "Max file size")[:2] == [str(64 << 20)] * 2
        assert int(witness.fact(place, "Max processes")[1]) <= 15000
        assert witness.mode_and_owner(place) == ["700", str(os.geteuid())]


def test_the_local_server_keeps_its_users_environment(tunectl, folder):
    tunectl.env |= {"MY_DATA": "here", "HF_TOKEN": "mine", "TUNEFLEET_TLS_SECRET": "ours"}
    script = f'test "$MY_DATA $HF_TOKEN $TUNEFLEET_TLS_SECRET" = "here mine " && {TIME}'
    assert tunectl.submit(program_job(folder / "job", script))["state"] == "succeeded"


def test_programs_are_held_to_the_limits(fleet, folder):
    fleet.start_server()
    fleet.start_agent("--worker-memory-mb", 32, "--worker-file-mb", 1)
    # tail keeps all of a line.
    hoard = "setsid sh -c '(head -c 64M /dev/zero; sleep 1000) | tail -n 1' & wait"
    (outside := folder / "outside").mkdir()
    (outside / "time.json").write_text('{"time_ms": 0.5}')
    script = f"""rm -rf out; case $0 in
        0) mkdir out; {TIME} >out/time.json;;
        1) {hoard};;
        2) exec head -c 2M /dev/zero >large;;
        3) ln -s {outside} out;;
    esac"""
    build = ["sh", "-c", f"if [ $0 = 4 ]; then {hoard}; fi; ln -s {outside} out", "{x}"]
    job = program_job(
        folder / "job", script, range(5), build=build, result={"file": "out/time.json"}
    )
    trials = by_x(fleet.tunectl.trials(fleet.tunectl.submit(job)["id"]))
    verdicts = {x: f"{trial['status']}: {trial['message']}" for x, trial in trials.items()}
    assert verdicts[0] == "ok: "
    assert verdicts[1].startswith("crashed: the program used more than 32 MiB")
    assert verdicts[2].startswith("crashed: the program ended with signal 25 (SIGXFSZ)")
    assert verdicts[3].endswith("leads out of the job's folder")
    assert verdicts[4].startswith("machine_error: the build used more than 32 MiB")
    assert (outside / "time.json").exists()


def test_an_idle_agent_exits_but_not_a_busy_one(fleet, folder):
    fleet.start_server()
    job = ScriptedJob(folder / "job", "hold(); return 1;", [0])
    job_id = fleet.tunectl.detach(job.file, "--queue", "--target", "host")
    agent = fleet.start_agent("--idle-exit", 3)
    job.await_held()
    with pytest.raises(AssertionError, match="waited"):
        wait_until(lambda: not agent.running(), "it has gone", timeout_s=4)
    job.open_gate()
    assert agent.wait() == 0
    assert "idle for 3 s" in agent.output()
    assert fleet.tunectl.status(job_id)["trials"]["measured"] == 1


def test_an_idle_agent_that_found_no_server_says_so(folder):
    flags = ["--idle-exit", 1, "--allow", "cpu", "--devices", "host"]
    assert "no server answered" in refusal(folder, *flags, status=3)


def refusal(folder, *flags, status=2):
    done = subprocess.run(
        [BIN_DIR / "tunefleet-agent", "--server", "unix:none.sock", *map(str, flags)],
        cwd=folder,
        env=environment_in(folder),
        capture_output=True,
        text=True,
        timeout=PATIENCE_S,
        check=False,
    )
    assert done.returncode == status, done.stderr
    return done.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--worker-env", "TUNEFLEET_TOKEN"], "jobs never get TUNEFLEET_TOKEN"),
        (["--worker-env", "=1"], "no name"),
        (["--worker-read", "missing", "--allow", "cpu"], "--worker-read: missing: No such file"),
        (["--worker-user", "no-such-user"], 'there is no user "no-such-user"'),
        (["--worker-user", "0:0"], "other than root"),
    ],
)
def test_bad_flags_are_refused(folder, flags, message):
    assert message in refusal(folder, *flags)


@pytest.fixture
def nobody(folder):
    """A user who can reach the test's folder and the programs."""
    skip_unless_others_reach_the_programs()
    folder.chmod(0o711)
    return pwd.getpwnam("nobody")


def start_separate_agent(fleet, folder, *flags, **options):
    locks = open_folder(folder / "shared-locks")
    return fleet.start_agent("--worker-user", "nobody", "--lock-dir", locks, *flags, **options)


@needs_root
def test_jobs_run_as_the_worker_user(fleet, folder, nobody):
    (private := folder / "private").mkdir(mode=0o700)
    fleet.start_server(listen=f"unix:{private}/server.sock")  # The agent itself is still root.
    start_separate_agent(fleet, folder)
    witness = Witness(folder)
    witness.run(fleet.tunectl)
    for place in PLACES:
        assert witness.fact(place, "Uid:") == [str(nobody.pw_uid)] * 4
        assert witness.fact(place, "Gid:") == [str(nobody.pw_gid)] * 4
        assert "0" not in witness.fact(place, "Groups:")
        assert int(witness.fact(place, "CapPrm:")[0], 16) == 0
        assert witness.mode_and_owner(place) == ["700", str(nobody.pw_uid)]
        assert f"/user-{nobody.pw_uid}/" in witness.variables(place)["HOME"]


@pytest.fixture
def token_file(fleet, folder):
    """The agents' token, for a new server."""
    admin, agent = folder / "admin.token", folder / "agent.token"
    fleet.start_server("--admin-token-file", admin, "--agent-token-file", agent)
    fleet.tunectl.env["TUNEFLEET_TOKEN_FILE"] = str(admin)
    return agent


def ways_to_the_token(fleet, folder, agent, token_file, token):
    """Which of them a job of this agent finds open."""
    notes = open_folder(folder / "notes")
    script = f"""cd {notes}
        env >inherited
        cat {token_file} >file
        cat /proc/{agent.pid}/environ >proc
        head -c0 /proc/{agent.pid}/mem && touch memory
        {TIME}"""
    fleet.tunectl.submit(program_job(folder / "job", script))
    return {
        each.name
        for each in notes.iterdir()
        if token.encode() in each.read_bytes() or each.name == "memory"
    }


@needs_root
@pytest.mark.parametrize("separate", [True, False])
def test_a_separate_user_keeps_the_token_from_unconfined_jobs(
    fleet, folder, nobody, token_file, separate
):
    token = token_file.read_text().strip()
    env = {"TUNEFLEET_TOKEN": token, "ALIAS": f"Bearer {token}", "TUNEFLEET_WORKER_ENV": "*"}
    agent = start_separate_agent(fleet, folder, env=env) if separate else fleet.start_agent(env=env)
    found = ways_to_the_token(fleet, folder, agent, token_file, token)
    assert found == (set() if separate else {"file", "proc", "memory"})
    assert ("see --worker-user" in agent.output()) != separate


def test_an_agent_with_a_token_hides_from_its_own_users_jobs(fleet, folder, nobody):
    admin, token_file = folder / "admin.token", folder / "agent.token"
    fleet.start_server(
        "--admin-token-file",
        admin,
        "--agent-token-file",
        token_file,
        "--metrics-listen",
        "127.0.0.1:0",
        listen="127.0.0.1:0",
    )
    fleet.tunectl.env["TUNEFLEET_TOKEN_FILE"] = str(admin)
    node = open_folder(folder / "node")
    env = environment_in(node) | {"TUNEFLEET_TOKEN": token_file.read_text().strip()}
    (node / "locks").chmod(0o777)
    token_file.chmod(0)
    argv = [BIN_DIR / "tunefleet-agent", "--server", fleet.servers[0].address]
    argv += ["--allow", "command", "--devices", "host", "--unconfined"]
    not_root = {"user": nobody.pw_uid, "group": nobody.pw_gid} if os.geteuid() == 0 else {}
    fleet.agents.append(agent := Agent(argv, env, folder / "agent.log", cwd=node, **not_root))
    wait_until(fleet.agent_ids, "the agent is connected")
    assert ways_to_the_token(fleet, folder, agent, token_file, env["TUNEFLEET_TOKEN"]) == set()


@needs_root
def test_the_agent_reads_no_file_for_a_job_that_the_job_cannot(fleet, folder, nobody, token_file):
    start_separate_agent(fleet, folder, "--token-file", token_file)
    data = [{"name": "filename", "value": str(token_file)}, {"name": "size", "value": "16"}]
    state = {"summaries": [{"tag": "nv/json/bin:nv/cold/sample_times", "data": data}]}
    job = program_job(folder / "job", "cat result.json", files=["result.json"])
    (job.parent / "result.json").write_text(
        json.dumps({"benchmarks": [{"name": "b", "states": [state]}]})
    )
    status = fleet.tunectl.submit(job, status=1)
    assert f"{token_file} lies outside the job's folder" in json.dumps(status)

    token_file.chmod(0o644)
    message = refusal(folder, "--worker-user", "nobody", "--token-file", token_file)
    assert "with mode 600" in message


@needs_root
def test_drivers_work_for_the_worker_user(fleet, folder, nobody, cuda_double):
    """PoCL needs its cache, and only root may change a card's settings."""
    (settings := folder / "settings").mkdir()
    fleet.start_server()
    env = cuda_double | {"TUNEFLEET_DOUBLE_SETTINGS": str(settings)}
    offer = {"devices": "cuda,opencl", "allow": "cpu,device_settings"}
    start_separate_agent(fleet, folder, "--worker-read", settings, **offer, env=env, confined=True)
    job = {
        "launch": {"block": [1], "grid": [1]},
        "arguments": [{"name": "out", "type": "int32", "size": 1, "access": "write"}],
    }
    clock = {"sm_clock_mhz": {"values": [700], "as": "device_setting"}}
    for language, start, parameters in [
        ("cuda", 'extern "C" __global__ void one(', clock),
        ("opencl", "kernel void one(global", {"x": [1]}),
    ]:
        kernel = {
            "source": start + " int* out) { *out = 1; }",
            "language": language,
            "entry": "one",
        }
        (folder / "job.yaml").write_text(
            json.dumps(job | {"kernel": kernel, "parameters": parameters})
        )
        assert fleet.tunectl.submit(folder / "job.yaml")["results"]


@needs_root
def test_a_folder_that_the_worker_user_cannot_reach_is_named(folder, nobody):
    (closed := folder / "closed").mkdir(mode=0o700)
    message = refusal(folder, "--worker-user", nobody.pw_name, "--work-dir", closed / "work")
    assert f"since {closed} is closed" in message


@needs_root
def test_root_does_not_trust_what_the_worker_user_can_replace(folder, nobody):
    flags = ["--worker-user", "nobody", "--work-dir", open_folder(folder / "open") / "work"]
    assert "root cannot trust" in refusal(folder, *flags, "--allow", "device_settings")

    (link := folder / "open/cache").symlink_to(folder)
    os.lchown(link, nobody.pw_uid, nobody.pw_gid)
    assert "a link that nobody made" in refusal(folder, *flags, "--cache-dir", link)


@needs_root
def test_a_separate_users_jobs_die_with_the_agent(fleet, folder, nobody):
    fleet.start_server()
    agent = start_separate_agent(fleet, folder)
    job = ScriptedJob(open_folder(folder / "job"), "hold(); return 1;", [0])
    fleet.tunectl.detach(job.file)
    job.await_held()
    descendants = agent.descendants()
    agent.kill()
    wait_until(lambda: not any(map(is_alive, descendants)), "its processes are gone")
    assert not list((folder / f"agent0/home/work/user-{nobody.pw_uid}").iterdir())


class RenamingTap(Tap):
    """Stands for a server that does not check the names in a job. Both have one length."""

    renaming = (b"", b"")

    def service(self, details):
        forward = super().service(details).stream_stream

        def rename(requests, context):
            return (response.replace(*self.renaming) for response in forward(requests, context))

        return grpc.stream_stream_rpc_method_handler(rename)


@pytest.mark.parametrize("kind", ["source", "result"])
def test_the_agent_itself_refuses_names_that_lead_out(fleet, folder, kind):
    fleet.taps.append(tap := RenamingTap(folder / "tap.sock", fleet.start_server().address))
    fleet.start_agent(server=tap.address)
    (outside := folder / "outside").write_text("as it was")
    way_out = "../" * 12 + str(outside).lstrip("/")
    name = "n" * len(way_out)
    tap.renaming = (name.encode(), way_out.encode())
    keys = {"files": [name]} if kind == "source" else {"result": {"file": name}}
    job = program_job(folder / "job", TIME, **keys)
    (job.parent / name).write_text("overwritten")
    assert "must be relative" in json.dumps(fleet.tunectl.submit(job, status=1))
    assert outside.read_text() == "as it was"
