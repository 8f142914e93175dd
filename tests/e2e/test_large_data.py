"""A large data file reaches the kernel while the server's memory stays flat."""

import re
from pathlib import Path

import numpy as np

MIB = 1 << 20


def peak_memory_bytes(daemon):
    status = Path(f"/proc/{daemon.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+) kB", status)[1]) * 1024


def test_a_large_file_goes_through(fleet, folder, pytestconfig):
    size_mib = pytestconfig.getoption("--data-mib")
    random = np.random.default_rng(1)
    checksum = 0
    with (folder / "data.bin").open("wb") as file:
        for piece in range(size_mib):
            words = random.integers(2**32, size=MIB // 4, dtype=np.uint32)
            checksum += (piece + 1) * int(words.sum(dtype=np.uint64))
            file.write(words.tobytes())
    np.save(folder / "sum.npy", np.array([checksum % 2**64], np.uint64))
    (folder / "sum.c").write_text("""
void sum(unsigned long* out, const unsigned* words, long count) {
  unsigned long total = 0;
  for (long i = 0; i < count; ++i) total += (unsigned long)(i / 262144 + 1) * words[i];
  *out = total;
}""")
    (folder / "job.yaml").write_text("""
kernel: {file: sum.c, entry: sum}
parameters: {x: [0]}
arguments:
  - {name: out, type: uint64, size: 1, access: write}
  - {name: words, type: uint32, file: data.bin}
  - {name: count, type: int64, value: len(words)}
verify: {expected: {out: sum.npy}}
measure: {samples: 2}
""")
    server = fleet.start_server()
    fleet.start_agent()
    before = peak_memory_bytes(server)
    first = fleet.tunectl.run("submit", "job.yaml")
    growth_mib = (peak_memory_bytes(server) - before) / MIB
    print(f"{size_mib} MiB of data raised the server's peak memory by {growth_mib:.0f} MiB")
    assert fleet.tunectl.best("job.yaml")["verified"] == "expected"
    assert growth_mib < 64

    assert "Uploading" in first.stderr
    assert "Uploading" not in fleet.tunectl.run("submit", "job.yaml").stderr
