"""Writes each dashboard as JSON into the folder that is the one argument."""

import json
import sys
from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from dashboards import bests, fleet, job

for name, made in {"fleet": fleet.make(), "job": job.make(), "bests": bests.make()}.items():
    text = json.dumps(made, cls=JSONEncoder, indent=2, sort_keys=True)
    (Path(sys.argv[1]) / f"{name}.json").write_text(text + "\n")
