"""The batch script, on a real Slurm of one node with three GPUs that are doubles.

See scripts/check-deploy.
"""

import os
import re
import shutil
import socket
import stat
import tempfile
from pathlib import Path

import pytest

from harness.installed import run
from harness.jobs import ScriptedJob, assert_gated_job_succeeds, gated_job, winner
from harness.processes import BIN_DIR, Daemon, environment_in, wait_until
from harness.rehearsal import DEPLOY, free_port

CONFIGURATION = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={folder}/munge.sock
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName={host} NodeAddr=127.0.0.1 CPUs=4 Gres=gpu:3
PartitionName=all Nodes=ALL Default=YES State=UP
"""


class Slurm:
    def __init__(self, folder):
        assert os.geteuid() == 0, "only root can run Slurm"
        self.folder = folder
        self.env = environment_in(folder) | {"SLURM_CONF": str(folder / "slurm.conf")}
        self.env["PATH"] = f"{BIN_DIR}:{os.environ['PATH']}:/usr/sbin"
        del self.env["CUDA_VISIBLE_DEVICES"]
        host = socket.gethostname().split(".")[0]
        ports = [free_port(), free_port()]
        (folder / "slurm.conf").write_text(
            CONFIGURATION.format(host=host, ports=ports, folder=folder)
        )
        # Slurm takes a GPU only with a device file. These are all the null device.
        for index in range(3):
            os.mknod(folder / f"gpu{index}", stat.S_IFCHR | 0o600, os.stat("/dev/null").st_rdev)
        (folder / "gres.conf").write_text(f"Name=gpu File={folder}/gpu[0-2]\n")
        run("mungekey", "--create", f"--keyfile={folder}/munge.key", env=self.env)
        munged = ["munged", "--foreground", "--force", f"--socket={folder}/munge.sock"]
        munged += [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        self.daemons = [Daemon(munged, self.env, folder / "munged.log")]
        wait_until((folder / "munge.sock").exists, "munged listens")
        for name in ("slurmctld", "slurmd"):
            self.daemons.append(Daemon([name, "-D"], self.env, folder / f"{name}.log"))
        wait_until(lambda: "idle" in run("sinfo", "-ho%T", env=self.env), "the node is idle")

    def submit(self, fleet, options, *flags, **variables):
        env = self.env | {"TUNEFLEET_SERVER": fleet.servers[0].address} | variables
        output = f"--output={fleet.folder}/slurm-%j.log"
        argv = ["sbatch", "--parsable", output, *options, DEPLOY / "slurm/agents.sbatch", *flags]
        return run(*argv, env=env, cwd=fleet.folder).strip()

    def await_end(self, job):
        """Its state and exit status."""

        def ended():
            facts = dict(
                re.findall(r"(\w+)=(\S*)", run("scontrol", "show", "job", job, env=self.env))
            )
            active = facts["JobState"] in ("PENDING", "RUNNING", "COMPLETING")
            return None if active else (facts["JobState"], facts["ExitCode"])

        return wait_until(ended, "the allocation ends")

    def clear(self):
        run("scancel", "--user=root", env=self.env)
        wait_until(lambda: not run("squeue", "-h", env=self.env), "the queue is empty")


@pytest.fixture(scope="module")
def cluster():
    folder = Path(tempfile.mkdtemp(prefix="tunefleet-slurm-"))
    folder.chmod(0o755)
    slurm = Slurm(folder)
    yield slurm
    for daemon in reversed(slurm.daemons):
        daemon.stop()
    shutil.rmtree(folder)


@pytest.fixture
def slurm(cluster, fleet):
    fleet.start_server("--lease-seconds", 3600)  # So that no lease just runs out.
    yield cluster
    cluster.clear()


def await_agents(fleet, count):
    def listed():
        agents = fleet.tunectl.json("agents")
        return agents if len(agents) == count else None

    return wait_until(listed, f"{count} agents are connected")


def test_it_tunes_and_then_exits_when_idle(slurm, fleet, folder):
    job = ScriptedJob(folder / "job", "return 3 - x;", range(3))
    job_id = fleet.tunectl.detach(job.file, "--queue", "--target", "host")
    allocation = slurm.submit(fleet, ["--cpus-per-task=2"], "--allow", "cpu", "--idle-exit", "5")
    assert winner(fleet.tunectl.watch(job_id)) == {"x": 2}
    assert slurm.await_end(allocation) == ("COMPLETED", "0:0")
    assert not list((slurm.folder / "tmp").iterdir())


def test_agents_offer_only_the_gpus_that_they_were_given(slurm, fleet, folder, cuda_double):
    node = {"LD_LIBRARY_PATH": cuda_double["LD_LIBRARY_PATH"]}
    node["TUNEFLEET_DOUBLE_CARDS"] = "a100,h100,h100"
    slurm.submit(fleet, ["--gpus-per-node=1"], **node)
    await_agents(fleet, 1)
    slurm.submit(fleet, ["--gpus-per-node=2"], **node)
    # A card is listed once for each of its toolkits.
    cards = [
        {each["uuid"]: each["device"].split()[1] for each in agent["devices"]}
        for agent in await_agents(fleet, 2)
    ]
    models = [list(each.values()) for each in cards]
    assert sorted(models) == [["A100"], ["H100", "H100"]]

    # Not even a GPU that the user's shell names.
    without = slurm.submit(fleet, [], **node, CUDA_VISIBLE_DEVICES="0")
    assert slurm.await_end(without) == ("FAILED", "2:0")
    assert "has no GPU" in (folder / f"slurm-{without}.log").read_text()


@pytest.mark.parametrize("end", ["time limit", "scancel"])
def test_work_is_handed_back(slurm, fleet, folder, end):
    job = gated_job(folder / "job")
    job_id = fleet.tunectl.detach(job.file, "--queue", "--target", "host")
    flags = ["--allow", "cpu", "--devices", "host", "--worker-write", job.folder]
    allocation = slurm.submit(fleet, ["--time=10"], *flags)
    job.await_held()
    if end == "scancel":
        run("scancel", allocation, env=slurm.env)
        assert slurm.await_end(allocation)[0] == "CANCELLED"
    else:
        run("scontrol", "update", f"JobId={allocation}", "TimeLimit=2", env=slurm.env)
        assert slurm.await_end(allocation) == ("COMPLETED", "0:0")  # Not TIMEOUT.
    assert fleet.tunectl.json("agents") == []
    held_and_lost = "SELECT count(agent_id), sum(losses) FROM leases"
    assert fleet.postgres.query(fleet.database_url, held_and_lost) == "0|0"

    job.open_gate()
    slurm.submit(fleet, [], *flags)
    assert_gated_job_succeeds(fleet.tunectl, job_id)
