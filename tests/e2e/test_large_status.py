"""A job whose status does not fit in one message."""

from harness.jobs import ScriptedJob
from harness.reflection import ReflectingClient

SEARCHES = 400


def test_lists_carry_summaries_and_searches_come_in_pages(host, fleet, folder):
    small = host.submit(ScriptedJob(folder / "small", "return 1;", [0]).file)
    workloads = {"n": list(range(SEARCHES))} | {name: [name * 4000] for name in "abc"}
    job = ScriptedJob(folder / "large", "hold(); return 1;", [0, 1], workloads=workloads)
    submitted = host.submit(job.file, "--detach")
    job_id = submitted["id"]
    cancelled = host.json("cancel", job_id)
    job.open_gate()

    # Like most gRPC clients, this one accepts 4 MiB.
    with ReflectingClient(fleet.servers[0].address) as client:
        large, listed_small = client.call("TuningService/ListJobs", {})["jobs"]
        pages = [client.call("TuningService/GetJob", {"id": job_id})]
        while token := pages[-1].get("next_page_token"):
            pages.append(client.call("TuningService/GetJob", {"id": job_id, "page_token": token}))
        short = client.call("TuningService/GetJob", {"id": job_id, "page_size": 3})
    assert len(large["searches"]) < 10 < int(large["search_count"]) == SEARCHES
    assert int(large["trials"]["planned"]) == 2 * SEARCHES
    assert listed_small["searches"][0]["results"]
    assert len(pages) == 2
    assert len({each["id"] for page in pages for each in page["status"]["searches"]}) == SEARCHES
    assert short["status"]["searches"] == pages[0]["status"]["searches"][:3]

    assert f"{SEARCHES} searches" in host.run("jobs").stdout
    listed = host.json("jobs")
    assert listed[1] == host.status(small["id"])
    for status in (submitted, cancelled, listed[0], host.status(job_id), host.watch(job_id, 1)):
        assert [each["workloads"][0]["n"] for each in status["searches"]] == list(range(SEARCHES))
