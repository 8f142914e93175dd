"""Copies programs out of a conda environment with the libraries that they need."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

# What every Linux has. A process must have only one unwinder, so libgcc_s is among them.
SYSTEM_LIBRARIES = re.compile(r"(lib(c|m|dl|rt|pthread|resolv|util|gcc_s)|ld-linux-x86-64)\.so\.\d")

# Under these names, the symbol versions of our private libraries would read as demands on the
# system, to auditwheel among others. The loader only asks that both sides spell them alike.
SYSTEM_VERSIONS = re.compile(rb"GLIBCXX_3\.4|CXXABI_1\.3|ZLIB_1\.")

# SharedLibrary, in platform/device, knows this too.
PRIVATE_PREFIX = "tunefleet-"

# Where the environment's folder was compiled in. Folders are only looked for relative to it.
NOWHERE = "/nonexistent"


def output_of(*argv: str | Path) -> str:
    return subprocess.check_output(argv, text=True)


def tool(name: str) -> str:
    return f"x86_64-conda-linux-gnu-{name}"


def needed_by(file: Path) -> list[str]:
    names = output_of("patchelf", "--print-needed", file).split()
    return [name for name in names if not SYSTEM_LIBRARIES.fullmatch(name)]


def libraries_for(files: Iterable[Path], environment: Path) -> list[Path]:
    """The libraries of the environment that `files` need, directly or not."""
    found: set[Path] = set()
    pending = list(files)
    while pending:
        new = {environment / "lib" / name for name in needed_by(pending.pop())} - found
        found |= new
        pending += new
    return sorted(found)


def copy_out(source: Path, target: Path, places: dict[str, str]) -> None:
    """Copies a binary without its debugging information. The paths that are compiled into it are
    rewritten by `places`, in their order, none of which may make a path longer."""
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)
    output_of(tool("strip"), "--strip-unneeded", target)
    image = target.read_bytes()
    for old, new in places.items():
        image = _replace_in_strings(image, old.encode(), new.encode())
    target.write_bytes(image)


def _replace_in_strings(image: bytes, old: bytes, new: bytes) -> bytes:
    if len(new) > len(old):
        raise ValueError(f"{new!r} does not fit in the place of {old!r}")
    return re.sub(
        re.escape(old) + rb"[^\0]*",
        lambda text: text[0].replace(old, new).ljust(len(text[0]), b"\0"),
        image,
    )


def exported_by(files: Iterable[Path]) -> set[str]:
    table = output_of(tool("nm"), "--dynamic", "--defined-only", "--portability", *files)
    rows = (line.split() for line in table.splitlines())
    # "A" is the name of a version.
    return {row[0].partition("@")[0] for row in rows if len(row) > 1 and row[1] != "A"}


def make_private(search_paths: dict[Path, str], symbols: set[str]) -> None:
    """Has each file look for its libraries under their private names in its search path, and
    renames `symbols` wherever they are defined or used.

    A private file name alone is not enough: the loader binds a symbol to its first definition in
    the process, so an application's protobuf would serve ours, and our libstdc++ a kernel."""
    with tempfile.NamedTemporaryFile("w") as renames:
        renames.writelines(f"{symbol} {symbol}.tf\n" for symbol in symbols)
        renames.flush()
        for file, search_path in search_paths.items():
            changes = ["--set-rpath", search_path]
            if file.name.startswith(PRIVATE_PREFIX + "lib"):
                changes += ["--set-soname", file.name]
            for name in needed_by(file):
                changes += ["--replace-needed", name, PRIVATE_PREFIX + name]
            output_of("patchelf", "--rename-dynamic-symbols", renames.name, file)
            output_of("patchelf", *changes, file)
            file.write_bytes(SYSTEM_VERSIONS.sub(lambda name: name[0].lower(), file.read_bytes()))
