"""Whatever a config does costs that one trial."""

import psutil

from harness.jobs import ScriptedJob, by_x, statuses, winner
from harness.processes import is_alive, wait_until

MISDEEDS = r"""
  static int late_runs;
  switch (x) {
    case 1: *(volatile int*)8 = 0; break;
    case 2: exit(0);
    case 3: abort();
    case 4: for (;;) pause();
    case 5: signal(SIGTERM, SIG_IGN); for (;;) pause();
    case 6: out[-1] = 0; break;
    case 7: if (++late_runs > 3) *out = 8; break;
    case 8: for (int fd = 0; fd < 256; ++fd) close(fd); break;
    case 9: for (int line = 0; line < 20000; ++line) puts("noise \xff"); return 5;
    case 10: if (fork() == 0) { note(FOLDER "children", getpid()); for (;;) pause(); } return 5;
    case 11: return 2;
    default: return 10;
  }
  return 1;
"""


def test_each_misdeed_costs_one_trial(fleet, folder):
    fleet.start_server()
    agent = fleet.start_agent()
    job = ScriptedJob(folder, MISDEEDS, range(12), measure={"timeout": "3s", "samples": 5})
    status = fleet.tunectl.submit(job.file)
    assert winner(status) == {"x": 11}
    trials = fleet.tunectl.trials(status["id"])
    assert statuses(trials) == {
        **dict.fromkeys([0, 9, 11], "ok"),
        **dict.fromkeys([1, 2, 3, 8, 10], "crashed"),
        **dict.fromkeys([4, 5], "timeout"),
        **dict.fromkeys([6, 7], "wrong_result"),
    }
    phrases = {1: "SIGSEGV", 2: "exit", 3: "SIGABRT", 6: "before the start", 7: "right at first"}
    phrases[10] = "forked"
    for x, phrase in phrases.items():
        assert phrase in by_x(trials)[x]["message"]
    assert by_x(trials)[9]["output"].startswith("noise")
    assert len(by_x(trials)[9]["output"]) < 20_000

    children = [psutil.Process(pid) for pid in job.notes("children") if psutil.pid_exists(pid)]
    assert agent.stop() == 0
    wait_until(lambda: not any(map(is_alive, children)), "the forked children are gone")


def test_a_hang_ends_without_a_stated_timeout(host, folder):
    job = ScriptedJob(folder, "while (x == 1) pause(); return 1;", range(2))
    del job.keys["measure"]["timeout"]
    job.change()
    assert statuses(host.trials(host.submit(job.file)["id"])) == {0: "ok", 1: "timeout"}


def test_a_lucky_trial_loses_the_final(fleet, folder):
    def flatter(request):
        outcomes = request.report.outcomes
        if len(outcomes) == 1 and (measurement := outcomes[0].measurements[0]).time_ms == 3:
            measurement.time_ms = measurement.time_low_ms = measurement.time_high_ms = 1.99
        return [request]

    fleet.start_server()
    fleet.start_agent(server=fleet.start_tap(flatter).address)
    status = fleet.tunectl.submit(ScriptedJob(folder, "return 4 - x;", range(3)).file)
    assert by_x(fleet.tunectl.trials(status["id"]))[1]["time_ms"] == 1.99
    assert winner(status) == {"x": 2}
