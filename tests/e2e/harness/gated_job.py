"""A small job whose times are known, and which a test can hold in the middle."""

import json
from pathlib import Path
from typing import Any

SOURCE = """
#include <unistd.h>
float gated(int* out) {
  while (tile == 3 && access(%s, F_OK) == 0) usleep(10000);
  out[0] = 7;
  return tile;
}
"""


class GatedJob:
    """A config takes `tile` ms, and the baseline is 4. While it is held, tile 3 does not return."""

    def __init__(self, path: Path, held: bool = False, **keys: Any) -> None:
        self.path = path
        self._gate = path.with_suffix(".gate")
        path.parent.mkdir(parents=True, exist_ok=True)
        if held:
            self._gate.touch()
        source = SOURCE % json.dumps(str(self._gate), ensure_ascii=False)
        self.job = {
            "kernel": {"source": source, "language": "c", "entry": "gated"},
            "parameters": {"tile": [1, 2, 3, 4]},
            "baseline": {"tile": 4},
            "arguments": [{"name": "out", "type": "int32", "size": 1, "access": "write"}],
            "measure": {"timer": "returned", "timeout": "1000s"},
        }
        self.change(**keys)

    def change(self, **keys: Any) -> None:
        self.job |= keys
        self.path.write_text(json.dumps(self.job, indent=1))

    def release(self) -> None:
        self._gate.unlink()
