"""`report`, as Chromium shows its pages, and `compare`."""

import itertools
import json
import shutil
import tempfile
from pathlib import Path

import pytest

from harness.browser import CHROMIUM, Browser
from harness.jobs import ScriptedJob, gated_job

HOSTILE = '</script><script>alert(1)</script><img src=x onerror="alert(2)"><!--{{data}}'

HELPERS = """
var section = (title) => [...document.querySelectorAll("section")]
    .find((each) => each.querySelector("h2")?.textContent === title);
var rows = (title) => [...section(title).querySelectorAll("tr")]
    .map((row) => [...row.cells].map((cell) => cell.textContent));
var press = (title, text) => [...section(title).querySelectorAll("button")]
    .find((each) => each.textContent === text).click();
var pick = (label, text) => {
    const select = document.querySelector(`select[aria-label="${label}"]`);
    select.value = text;
    select.onchange();
};
"""


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("Chromium is not installed")
    home = tempfile.mkdtemp(prefix="tunefleet-test-")
    tab = Browser(Path(home))
    yield tab
    tab.close()
    shutil.rmtree(home, ignore_errors=True)


def show(browser, tunectl, *sources, **window):
    """Opens the report on `sources`, and returns its text."""
    browser.open(tunectl.folder / tunectl.json("report", *sources)["output"], **window)
    browser.evaluate(HELPERS)
    assert browser.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert browser.evaluate("[...document.querySelectorAll('canvas')].every(Chart.getChart)")
    text = browser.evaluate("document.body.innerText")
    assert not {"NaN", "undefined", "null", "Infinity", "[object"} & set(text.split())
    return text


def write_cache(path, time_of, kernel="stencil", **keys):
    """A Kernel Tuner cache of 48 configs."""
    parameters = {"tile": [1, 2, 4, 8], "layout": ["row", HOSTILE], "idle": list(range(6))}
    cache = {}
    for values in itertools.product(*parameters.values()):
        record = dict(zip(parameters, values, strict=True))
        time = record["time"] = time_of(**record)
        if not isinstance(time, str):
            record["times"] = [time * (1 + (i - 4) / 1000) for i in range(9)]
            record |= {"nvml_energy": time * record["tile"] ** 2, "GFLOP/s": 100 / time}
        cache[",".join(map(str, values))] = record
    head = {"device_name": path.stem, "kernel_name": kernel, "problem_size": 64, **keys}
    head |= {"tune_params_keys": list(parameters), "tune_params": parameters}
    path.write_text(json.dumps(head | {"cache": cache}))
    return path


def likes_tile_4(tile, layout, idle):
    if tile == 8:
        return "CompilationFailedConfig"
    return (8 / tile) * (1 if layout == "row" else 1.2) + idle / 1000


def test_recordings_are_drawn_side_by_side_without_a_server(browser, tunectl, folder):
    first = write_cache(folder / "first.json", likes_tile_4, kernel=HOSTILE)
    second = write_cache(folder / "second.json", lambda tile, idle, **_: tile + idle, HOSTILE)
    text = show(browser, tunectl, first, second, width=380, dark=True)
    assert not tunectl.home.exists()
    assert browser.evaluate("document.querySelector('h1').textContent") == HOSTILE
    assert browser.evaluate("[document.scripts.length, document.images.length]") == [3, 0]
    assert "tile=1 is 4.00\N{MULTIPLICATION SIGN} slower" in text
    assert "All have tile=8; every config tried with that fails so" in text
    crossing = browser.evaluate("rows('How each winner does elsewhere')")
    assert [row[1:] for row in crossing] == [["A", "B"], ["100%", "25%"], ["25%", "100%"]]
    assert [row[1:] for row in browser.evaluate("rows('Trade-offs')")] == [
        ["time", "nvml_energy"],
        ["2.000 ms", "32"],
        ["4.000 ms", "16"],
        ["8.000 ms", "8"],
    ]
    browser.evaluate("pick('Across', 'GFLOP/s'); pick('Up: which is better', 'higher is better')")
    assert [row[1:] for row in browser.evaluate("rows('Trade-offs')")][1::7] == [
        ["50", "32"],
        ["41.65", "38.42"],
    ]

    assert browser.evaluate("rows('All trials')")[1][1] == "2.000 ms"
    browser.evaluate("press('All trials', 'time')")
    assert browser.evaluate("rows('All trials')")[1][1] == "9.605 ms"
    browser.evaluate("press('All trials', 'Last')")
    assert len(browser.evaluate("rows('All trials')")) == 1 + 48 % 20
    browser.evaluate("document.querySelector('.heat .is-winner').click()")
    listed = browser.evaluate("rows('All trials')")[1:]
    assert [row[3:5] for row in listed] == [["4", "row"]] * 6

    browser.evaluate("""new Promise((done) => {
        addEventListener('hashchange', done);
        section('2 searches').querySelectorAll('td button')[1].click();
    })""")
    assert browser.evaluate("rows('All trials')")[1][1] == "1.000 ms"


def test_odd_recordings_still_make_a_page(browser, tunectl, folder):
    def only_one(tile, layout, idle):
        return 3.0 if (tile, layout, idle) == (1, "row", 0) else "RuntimeFailedConfig"

    for time_of, keys, words in [
        (lambda **_: "RuntimeFailedConfig", {}, "all 48 configs tried failed"),
        (only_one, {}, "No other config ran"),
        (lambda **_: 3.0, {}, "No one value explains it"),
        (likes_tile_4, {"objective": "GFLOP/s"}, "The leader has GFLOP/s 50"),
    ]:
        assert words in show(browser, tunectl, write_cache(folder / "odd.json", time_of, **keys))


def test_a_job_shows_its_final_and_its_compiler_messages_as_text(browser, host, folder):
    body = f"#if tile == 3\n#error {HOSTILE}\n#endif\nreturn 8.0 / tile + x + noise() / 100;"
    job = ScriptedJob(folder, "\n" + body, [0, 1], parameters={"tile": [1, 3, 4]})
    job.change(name=HOSTILE, baseline={"x": 1, "tile": 1})
    assert "tunectl report 1\n" in host.run("submit", job.file).stdout
    text = show(browser, host, job.file)
    assert browser.evaluate("document.querySelector('h1').textContent") == HOSTILE
    assert f"#error {HOSTILE}" in text
    assert browser.evaluate("[document.scripts.length, document.images.length]") == [3, 0]
    assert "timed again in a final, taking turns on one device. Each dot is a sample" in text
    assert "Every config of the space was tried" in text
    (search,) = host.json("report", 1)["searches"]
    assert search["config"] == {"x": 0, "tile": 4}
    assert (search["configs"], search["failed"], search["from_final"]) == (6, 2, True)
    assert list(search["importance"]) == ["tile", "x"]
    as_json = shutil.copy(job.file, folder / "tuned.json")
    assert host.json("report", as_json)["output"] == "report-1.html"


def test_a_front_with_a_requirement_from_submit_to_lookups_and_the_page(browser, host, folder):
    job = ScriptedJob(folder, "return x == 3 ? 9 : 8.0 / x;", [1, 2, 3, 4, 8])
    job.change(metrics={"kb": "4 * x"}, require=["kb <= 16"])
    job.change(objective=[{"minimize": "time_ms"}, {"minimize": "kb"}])
    assert "look up the profile kb" in host.run("submit", job.file).stdout
    (search,) = host.json("status", 1)["searches"]
    assert [(each["config"]["x"], each["second_objective"]) for each in search["front"]] == [
        (4, 16),
        (2, 8),
        (1, 4),
    ]
    assert host.json("best", job.file)["config"] == {"x": 4}
    assert host.json("best", job.file, "--profile", "kb")["config"] == {"x": 1}
    assert 'cannot win: it breaks "kb <= 16" with kb=32' in host.run("trials", 1).stdout
    text = show(browser, host, 1)
    assert "Along the front, time goes from 2.000 ms to 8.000 ms, and kb goes from 16 to 4." in text
    assert [row[3] for row in browser.evaluate("rows('Trade-offs')")[1:]] == ["yes"] * 3
    assert browser.evaluate("rows('All trials')")[-1][-1] == 'breaks "kb <= 16" with kb=32'


def test_a_rival_that_is_ahead_of_the_winner_is_explained(browser, host, folder):
    first = ScriptedJob(folder / "a", "return 1 + x;", [0, 1], name="a")
    host.submit(first.file)
    second = ScriptedJob(folder / "b", "return x == 0 ? 1.5 : 2.0;", [0, 1], name="b")
    host.submit(second.file)
    host.run("revoke", second.file, "--reason", "no")
    host.submit(second.file)
    text = show(browser, host, 1, 3)
    crossing = browser.evaluate("rows('How each winner does elsewhere')")
    assert [row[1:] for row in crossing[1:]] == [["100%", "50%"], ["133%*", "100%"]]
    assert "A measured 33% faster than the winner: it was ahead in the final too" in text


def test_a_cover_is_shown_once(browser, host, folder):
    job = ScriptedJob(folder, "return x == N ? 1 : 2 + x;", [0, 1], workloads={"n": [0, 1]})
    job.change(kernel={"options": ["-DN={n}"]}, winner={"at_most": 2})
    assert host.run("submit", job.file).stdout.count("AT WORST") == 1
    (cover,) = host.json("status", 1)["covers"]
    assert [each["worst"] for each in cover["scores"]] == [0.5, 1]
    show(browser, host, 1)
    title = f"A few configs for all workloads: {cover['device']}, {cover['toolkit']}"
    assert browser.evaluate(f"rows({json.dumps(title)})")[1:] == [
        ["1", "75.0%", "50.0%"],
        ["2", "100.0%", "100.0%"],
    ]


def test_a_running_job_and_a_shared_winner(browser, host, folder):
    job = gated_job(folder)
    job.change(workloads={"n": [1, 2]}, winner="shared")
    job_id = host.detach(job.file)
    job.await_held()
    assert "The job has not ended" in show(browser, host, job_id)
    job.open_gate()
    host.watch(job_id)
    assert "The winner has a mean speed-up of" in show(browser, host, job_id)
    assert [row[:2] for row in browser.evaluate("rows('One config for all workloads')")[1:]] == [
        ["n=1", "50.0%"],
        ["n=2", "50.0%"],
    ]


def test_bad_input_writes_no_page_and_starts_no_server(tunectl, folder):
    cache = write_cache(folder / "cache.json", likes_tile_4)
    before = cache.read_text()
    for arguments, message in [
        (["report", "missing.json.gz"], "missing.json.gz"),
        (["report", cache, "--output", cache], "would overwrite"),
        (["report", cache, "--output", "no/such/page.html"], "no/such/page.html"),
        (["compare", "a.json.gz", "b.json.gz"], "tunectl report"),
        (["compare", 1], "name a second job"),
        (["compare", 1, 2, "--threshold", "lots"], "write a percentage"),
        (["compare", 1, *["--device", "a"] * 3], "twice: old, then new"),
    ]:
        assert message in tunectl.run(*arguments, status=2).stderr
    assert cache.read_text() == before
    assert not list(folder.glob("*.html"))
    assert not tunectl.home.exists()


def test_compare_fails_on_a_slower_version_and_on_a_lost_winner(host, folder):
    def version(name, body):
        job = ScriptedJob(folder / name, body, [0, 1], name="scale", workloads={"n": [1, 2]})
        job.change(kernel={"options": ["-DN={n}"]})
        return job.file, host.submit(job.file, status=None)["id"]

    def verdicts(*arguments, status):
        answer = host.json("compare", *arguments, status=status)
        assert answer["passed"] == (status == 0)
        return {pair["workload"]["n"]: pair["verdict"] for pair in answer["comparisons"]}

    old, old_id = version("old", "return N + x + noise() / 100;")
    slow, slow_id = version("slow", "return N * (N == 2 ? 1.2 : 1.01) + x + noise() / 100;")
    broken, broken_id = version("broken", "if (N == 2) abort(); return N + x;")

    assert verdicts(old_id, slow_id, status=1) == {1: "same", 2: "slower"}
    assert verdicts(old, slow, status=1) == {1: "same", 2: "slower"}
    assert verdicts(slow_id, old, status=0) == {1: "same", 2: "faster"}
    assert verdicts(old, slow, "--threshold", "25%", status=0) == {1: "same", 2: "same"}
    assert verdicts(old, slow, "--workload", "n=1", status=0) == {1: "same"}
    assert verdicts(old_id, broken_id, status=1) == {1: "same", 2: "lost"}
    assert verdicts(old, broken, status=1) == {1: "same", 2: "lost"}
    assert verdicts(old, slow, "--workload", "n=3", status=1) == {}
    assert "Failed: 1 slower, 1 same" in host.run("compare", old, slow, status=1).stdout

    assert "no job 99" in host.run("compare", old_id, 99, status=2).stderr

    untuned = ["--toolkit", "gcc*", "--toolkit", "nvrtc*"]
    assert verdicts(old, *untuned, status=1) == {1: "lost", 2: "lost"}
    assert verdicts("scale", *untuned, status=1) == {1: "lost"}  # Its newest version has one best.
    overlapping = ["--toolkit", "gcc*", "--toolkit", "g*"]
    assert "on both sides" in host.run("compare", old, *overlapping, status=2).stderr
