"""The manual's links resolve, and its guide works as written."""

import re
from pathlib import Path

from harness.cli import Tunectl
from harness.guide import follow_guide
from harness.installed import Installed
from harness.processes import BIN_DIR, REPOSITORY

FOLDERS = "agent bench client cmake core deploy docs examples migrations platform proto scripts"
FILES = [
    *REPOSITORY.glob("*.md"),
    *(
        path
        for folder in [*FOLDERS.split(), "server", "tests"]
        for path in (REPOSITORY / folder).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    ),
]


def prose_of(page: Path) -> str:
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def resolves(folder: Path, link: str) -> bool:
    name, _, anchor = link.partition("#")
    target = folder / name
    if not anchor or not target.exists():
        return target.exists()
    headings = re.findall(r"^#+ (.*)", prose_of(target), re.MULTILINE)
    return anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_every_link_and_anchor_resolves() -> None:
    links = [
        (page, page.name + link if link.startswith("#") else link)
        for page in FILES
        if page.suffix == ".md"
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose_of(page))
    ]
    assert [(page, link) for page, link in links if not resolves(page.parent, link)] == []
    linked = {link.partition("#")[0] for page, link in links if page == REPOSITORY / "README.md"}
    assert {f"docs/{page.name}" for page in REPOSITORY.glob("docs/*.md")} <= linked


def test_every_page_that_the_source_names_exists() -> None:
    named = [
        (file, link.decode())
        for file in FILES
        for link in re.findall(rb"\bdocs/[\w.-]+\.(?:md|json)(?:#[\w-]+)?", file.read_bytes())
    ]
    assert named
    assert [(file, link) for file, link in named if not resolves(REPOSITORY, link)] == []


def test_the_guide_leads_from_a_bare_kernel_to_a_lookup(tunectl: Tunectl, folder: Path) -> None:
    env = tunectl.env | {"PATH": f"{BIN_DIR}:{tunectl.env['PATH']}"}
    follow_guide(folder, Installed(folder).prefix, env, budget="search: {max_time: 1s}\n")
