"""Makes the tarball and the wheel from a finished build. scripts/package runs it."""

import argparse
import json
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from elf import (
    NOWHERE,
    PRIVATE_PREFIX,
    SYSTEM_LIBRARIES,
    copy_out,
    exported_by,
    libraries_for,
    make_private,
    output_of,
)

PLATFORM = "manylinux_2_28_x86_64"

ENTRY_POINTS = """[console_scripts]
tunectl = tunefleet._programs:tunectl
tunefleet-agent = tunefleet._programs:agent
tunefleet-server = tunefleet._programs:server
"""

# Loaded at run time, on a node that has none of its own.
SPARE_LIBRARIES = ["libOpenCL.so.1", "libdw.so.1"]

# Their functions are looked up by name, or take the place of glibc's.
KEEP_THEIR_SYMBOLS = [*SPARE_LIBRARIES, "libjemalloc.so.2"]

HEADER_ONLY_PACKAGES = ["cli11", "eigen", "nlohmann_json", "opencl-headers"]

CONDA_PREFIX_LENGTH = 255

POSTGRESQL_BINARIES = [
    *(f"bin/{name}" for name in ("initdb", "pg_dump", "pg_restore", "postgres")),
    *(f"lib/{name}.so" for name in ("dict_snowball", "plpgsql")),
]
POSTGRESQL_DATA = [
    "share/*.bki",
    "share/*.sample",
    "share/*.sql",
    "share/*.txt",
    "share/extension/plpgsql*",
    "share/timezonesets/*",
    "share/tsearch_data/*.stop",
    "share/zoneinfo/**/*",
]


def usual_places(environment: Path) -> dict[str, str]:
    """Settings, such as OpenCL's list of drivers and Kerberos's realms, are the node's."""
    return {f"{environment}/etc": "/etc", str(environment): NOWHERE}


def add_libraries(tree: Path, environment: Path) -> list[Path]:
    """Puts what our programs and library need in lib/tunefleet. Returns the originals."""
    ours = dict.fromkeys((tree / "bin").iterdir(), "$ORIGIN/../lib/tunefleet")
    ours[(tree / "lib/libtunefleet.so").resolve()] = "$ORIGIN/tunefleet"
    spares = [environment / "lib" / name for name in SPARE_LIBRARIES]
    originals = spares + libraries_for([*ours, *spares], environment)
    copies = [tree / "lib/tunefleet" / (PRIVATE_PREFIX + each.name) for each in originals]
    for original, copy in zip(originals, copies, strict=True):
        copy_out(original, copy, usual_places(environment))

    sysroot = environment / "x86_64-conda-linux-gnu/sysroot/lib64"
    symbols = exported_by(each for each in originals if each.name not in KEEP_THEIR_SYMBOLS)
    symbols -= exported_by(each for each in sysroot.iterdir() if SYSTEM_LIBRARIES.match(each.name))
    make_private(ours | dict.fromkeys(copies, "$ORIGIN"), symbols)
    return originals


def add_postgresql(tree: Path, environment: Path) -> list[Path]:
    """Puts it in a folder that needs nothing outside itself. Returns the originals."""
    target = tree / "libexec/tunefleet/postgresql"
    # PostgreSQL finds all else from where it is. The server gives it its folder as descriptor 4.
    places = {f"{environment}/share/zoneinfo": "/proc/self/fd/4/share/zoneinfo"}
    # For that, these paths must be as long as they were when it was compiled. conda has cut them.
    padding = "\0" * (CONDA_PREFIX_LENGTH - len(bytes(environment)))
    for name in ("bin", "lib", "share"):
        places[f"{environment}/{name}{padding}"] = f"{NOWHERE:_<{CONDA_PREFIX_LENGTH}}/{name}"
    binaries = [environment / name for name in POSTGRESQL_BINARIES]
    binaries += libraries_for(binaries, environment)
    for file in binaries:
        copy_out(file, target / file.relative_to(environment), places | usual_places(environment))
    data = [file for each in POSTGRESQL_DATA for file in environment.glob(each) if file.is_file()]
    for file in data:
        copy = target / file.relative_to(environment)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy)
    return binaries + data


def add_licences(folder: Path, environment: Path, files: Iterable[Path]) -> list[str]:
    """Copies those of the packages that own `files`, and returns a line about each."""
    used = {str(file.resolve().relative_to(environment.resolve())) for file in files}
    lines = []
    for record in (environment / "conda-meta").glob("*.json"):
        package = json.loads(record.read_text())
        if used.isdisjoint(package["files"]) and package["name"] not in HEADER_ONLY_PACKAGES:
            continue
        if package["name"] == "postgresql":  # libpq, from the same source, has its licence.
            continue
        texts = [environment / name for name in package["files"] if "share/licenses/" in name]
        texts += Path(package["extracted_package_dir"], "info/licenses").rglob("*")
        if not texts:
            sys.exit(
                f"The licence of {package['name']} is not in micromamba's cache of packages. "
                f"Remove {environment}, and run this again."
            )
        (target := folder / record.stem).mkdir(parents=True, exist_ok=True)
        for number, text in enumerate(sorted(each for each in texts if each.is_file()), 1):
            shutil.copy(text, target / f"{number}-{text.name}")
        lines.append(f"{record.stem}: {package['license']}")
    return lines


def make_tree(tree: Path, build: Path, tools: Path, postgresql: Path) -> None:
    output_of("cmake", "--install", build, "--strip", "--prefix", tree)
    licences = tree / "share/doc/tunefleet/licenses"
    lines = add_licences(licences, tools, add_libraries(tree, tools))
    lines += add_licences(licences, postgresql, add_postgresql(tree, postgresql))
    notice = Path(__file__).with_name("notice.txt").read_text()
    (licences / "README").write_text(notice + "".join(f"{each}\n" for each in sorted(set(lines))))


def make_tarball(tree: Path, dist: Path) -> Path:
    tarball = dist / f"{tree.name}.tar.xz"
    options = ["--sort=name", "--owner=0", "--group=0", "--numeric-owner", "--mode=go=u,go-w"]
    output_of("tar", *options, "--xz", "-cf", tarball, "-C", tree.parent, tree.name)
    return tarball


def make_wheel(tree: Path, dist: Path, work: Path) -> Path:
    """The Python package, with the tree inside it."""
    wheel_tool = [sys.executable, "-m", "wheel"]
    output_of(sys.executable, "-m", "flit_core.wheel", "--outdir", work, "client/python")
    (pure,) = work.glob("*.whl")
    output_of(*wheel_tool, "unpack", "--dest", work / "wheel", pure)
    (root,) = (work / "wheel").iterdir()
    shutil.copytree(tree, root / "tunefleet/_bundle", ignore=shutil.ignore_patterns("python"))
    (root / f"{root.name}.dist-info/entry_points.txt").write_text(ENTRY_POINTS)
    facts = root / f"{root.name}.dist-info/WHEEL"
    facts.write_text(
        facts.read_text()
        .replace("Root-Is-Purelib: true", "Root-Is-Purelib: false")
        .replace("py3-none-any", f"py3-none-{PLATFORM}")
    )
    output_of(*wheel_tool, "pack", "--dest-dir", dist, root)
    return dist / f"{root.name}-py3-none-{PLATFORM}.whl"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("build", "tools", "postgresql", "dist"):
        parser.add_argument(name, type=Path)
    given = parser.parse_args()
    settings = (given.build / "CMakeCache.txt").read_text()
    (version,) = re.findall(r"^CMAKE_PROJECT_VERSION:\w+=(.*)", settings, re.MULTILINE)
    given.dist.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=given.build) as folder:
        work = Path(folder).resolve()
        tree = work / f"tunefleet-{version}-linux-x86_64"
        make_tree(tree, given.build, given.tools, given.postgresql)
        for file in (make_tarball(tree, given.dist), make_wheel(tree, given.dist, work)):
            print(f"{file} ({file.stat().st_size / 2**20:.1f} MiB)")


if __name__ == "__main__":
    main()
