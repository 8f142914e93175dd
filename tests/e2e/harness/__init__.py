"""What the end-to-end tests drive the real programs with. conftest.py has the fixtures."""

import os

import pytest

# Read when grpc is imported. Every child here execs at once, so gRPC need not prepare for forks.
os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"
os.environ.setdefault("GRPC_VERBOSITY", "ERROR")

pytest.register_assert_rewrite("harness.cli", "harness.fleet", "harness.installed", "harness.jobs")
