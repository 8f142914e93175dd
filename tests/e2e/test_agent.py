"""What an agent offers, and what it does to a node's devices."""

import json
import signal
import subprocess

import pytest

from harness.processes import BIN_DIR, PATIENCE_S, environment_in, is_alive, wait_until

SOURCE = """
extern "C" __global__ void nap(int* out) {
  __nanosleep(micros * 1000);
  if (micros == 13) __trap();
  while (micros == 99) *(volatile int*)out = 0;
  *out = 1;
}
"""


def nap_job(folder, micros, **settings):
    """A CUDA kernel that takes `micros`. It crashes for 13, and hangs for 99."""
    settings = {name: {"values": each, "as": "device_setting"} for name, each in settings.items()}
    job = {
        "kernel": {"source": SOURCE, "language": "cuda", "entry": "nap"},
        "parameters": {"micros": micros} | settings,
        "launch": {"block": [1], "grid": [1]},
        "arguments": [{"name": "out", "type": "int32", "size": 1, "access": "write"}],
        "measure": {"timeout": "600s"},
    }
    (folder / "job.yaml").write_text(json.dumps(job))
    return folder / "job.yaml"


@pytest.fixture
def settings(folder):
    """Holds a file for each setting of the card that is not as it was."""
    (folder / "settings").mkdir()
    return folder / "settings"


@pytest.fixture
def start_gpu_agent(fleet, cuda_double, settings):
    fleet.start_server()

    def start(*flags, allow="device_settings", devices="cuda", **variables):
        env = cuda_double | {"TUNEFLEET_DOUBLE_SETTINGS": str(settings)} | variables
        return fleet.start_agent(*flags, devices=devices, allow=allow, env=env)

    return start


def test_with_nothing_to_offer_it_says_what_to_pass(folder):
    refusal = subprocess.run(
        [BIN_DIR / "tunefleet-agent", "--server", "unix:none.sock", "--devices", "host"],
        cwd=folder,
        env=environment_in(folder),
        capture_output=True,
        text=True,
        timeout=PATIENCE_S,
        check=False,
    )
    assert refusal.returncode == 2
    assert "--allow cpu" in refusal.stderr


def test_one_job_tunes_every_model(fleet, folder, start_gpu_agent):
    cards = {"TUNEFLEET_DOUBLE_CARDS": "a100,a100,h100", "CUDA_VISIBLE_DEVICES": "0,1,2"}
    start_gpu_agent("--synchronize", allow="cpu", devices="cuda,host", **cards)
    (agent,) = fleet.tunectl.json("agents")
    offered = [device for device in agent["devices"] if "nvcc" not in device["toolkit"]]
    assert [device["backend"] for device in offered][:4] == ["cuda"] * 3 + ["host"]

    job = nap_job(folder, [40, 10, 20])
    status = fleet.tunectl.submit(job)
    assert status["trials"]["measured"] == 2 * 3
    winners = {result["device"].split()[1]: result["config"] for result in status["results"]}
    assert winners == {"A100": {"micros": 10}, "H100": {"micros": 10}}

    refusal = fleet.tunectl.run("submit", job, "--target", "*MI300*", status=2)
    assert "A100" in refusal.stderr
    assert "H100" in refusal.stderr


def test_settings_need_an_agent_that_allows_them(fleet, folder, start_gpu_agent):
    start_gpu_agent(allow=None)
    refusal = fleet.tunectl.run("submit", nap_job(folder, [10], power_limit_w=[200]), status=2)
    assert "device_settings" in refusal.stderr


def test_settings_apply_and_are_put_back_after_a_crash(fleet, folder, settings, start_gpu_agent):
    start_gpu_agent()
    job = nap_job(folder, [100, 13], sm_clock_mhz=[700, 1400], power_limit_w=[400, 5000])
    status = fleet.tunectl.submit(job)
    trials = {tuple(each["config"].values()): each for each in fleet.tunectl.trials(status["id"])}
    assert trials[100, 700, 400]["time_ms"] > 1.5 * trials[100, 1400, 400]["time_ms"]
    assert trials[13, 700, 400]["status"] == "crashed"
    assert trials[100, 700, 5000]["status"] == "launch_error"
    assert tuple(status["results"][0]["config"].values()) == (100, 1400, 400)
    assert not list(settings.iterdir())


@pytest.mark.parametrize("end", ["sigterm", "kill", "kill with all its processes"])
def test_settings_are_put_back_however_the_agent_ends(
    fleet, folder, settings, start_gpu_agent, end
):
    agent = start_gpu_agent()
    job = nap_job(folder, [99], power_limit_w=[200], sm_clock_mhz=[900], memory_clock_mhz=[800])
    job_id = fleet.tunectl.detach(job)
    wait_until(lambda: len(list(settings.iterdir())) == 3, "the settings are changed")
    if end == "kill with all its processes":
        agent.kill_tree()
        fleet.tunectl.run("cancel", job_id)
        assert len(list(settings.iterdir())) == 3
        agent.start()
    else:
        agent.signal(signal.SIGTERM if end == "sigterm" else signal.SIGKILL)
        agent.wait()
    wait_until(lambda: not list(settings.iterdir()), "the settings are put back")


def test_a_program_and_its_strays_die_with_the_agent(fleet, folder):
    fleet.start_server()
    agent = fleet.start_agent()
    script = f"setsid sleep 1000 & echo $! >{folder}/stray; sleep 1000"
    job = {"command": {"run": ["sh", "-c", script]}, "parameters": {"x": [1]}}
    (folder / "job.yaml").write_text(json.dumps(job))
    fleet.tunectl.detach(folder / "job.yaml")
    wait_until((folder / "stray").exists, "the program runs")
    stray = int(wait_until((folder / "stray").read_text, "it has noted its child"))
    descendants = agent.descendants()
    assert stray in {each.pid for each in descendants}
    agent.kill()
    wait_until(lambda: not any(map(is_alive, descendants)), "its processes are gone")
