"""A node on which nothing works any more: here its compiler has gone."""

import shutil

from harness.jobs import ScriptedJob, statuses, winner
from harness.processes import wait_until


def test_it_is_out_of_service_until_it_works_again(fleet, folder):
    tools = folder / "tools"
    tools.mkdir()
    for program in ("gcc", "as", "ld"):
        (tools / program).symlink_to(shutil.which(program))
    fleet.start_server()
    fleet.start_agent(env={"PATH": str(tools)})

    def fault():
        (agent,) = fleet.tunectl.json("agents")
        return agent["devices"][0]["out_of_service"]

    (tools / "gcc").rename(tools / "away")
    job_id = fleet.tunectl.detach(ScriptedJob(folder, "return 1 + x;", range(20)).file)
    assert "compiler" in wait_until(fault, "the device is out of service")
    assert "OUT OF SERVICE" in fleet.tunectl.run("agents").stdout
    assert "out of service" in fleet.tunectl.status(job_id)["waiting_for"]

    (tools / "away").rename(tools / "gcc")
    assert winner(fleet.tunectl.watch(job_id)) == {"x": 0}
    assert statuses(fleet.tunectl.trials(job_id)) == dict.fromkeys(range(20), "ok")
    assert fault() is None
