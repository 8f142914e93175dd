"""Headless Chromium, driven through its DevTools pipe. It opens local files and reaches no host."""

import base64
import json
import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path
from typing import Any

from harness.processes import PATIENCE_S

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")

FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-extensions",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


class Browser:
    """One tab. Whatever its page writes to the console, throws or fetches fails the next call."""

    def __init__(self, folder: Path) -> None:
        self._socket, theirs = socket.socketpair()
        self._socket.settimeout(PATIENCE_S)
        self._received = b""
        self._calls = 0
        self._session: dict[str, str] = {}
        self._url = "about:blank"
        self._loaded = False
        sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []  # It has none for root.
        with theirs, (folder / "chromium.log").open("w") as log:
            # It reads commands from descriptor 3 and answers on 4.
            argv = ["sh", "-c", 'exec "$@" 3<&0 4>&0 </dev/null', "sh", CHROMIUM, *FLAGS, *sandbox]
            self._process = subprocess.Popen(
                [*argv, f"--user-data-dir={folder / 'profile'}", "about:blank"],
                stdin=theirs,
                stdout=log,
                stderr=log,
                env=os.environ | {"HOME": str(folder)},
                start_new_session=True,
            )
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def close(self) -> None:
        os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._socket.close()

    def call(self, method: str, **params: Any) -> dict[str, Any]:
        self._calls += 1
        request = {"id": self._calls, "method": method, "params": params} | self._session
        self._socket.sendall(json.dumps(request).encode() + b"\0")
        while (reply := self._receive()).get("id") != self._calls:
            pass
        assert "result" in reply, reply
        return reply["result"]

    def open(self, page: Path, width: int = 1200, dark: bool = False) -> None:
        self.resize(width, 900)
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.call("Emulation.setEmulatedMedia", features=[scheme])
        self._url = page.resolve().as_uri()
        self._loaded = False
        self.call("Page.navigate", url=self._url)
        while not self._loaded:
            self._receive()

    def resize(self, width: int, height: int) -> None:
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)

    def evaluate(self, script: str) -> Any:
        reply = self.call(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def screenshot(self, **clip: float) -> bytes:
        area = {"clip": {"x": 0, "y": 0, "scale": 1} | clip} if clip else {}
        return base64.b64decode(self.call("Page.captureScreenshot", **area)["data"])

    def _receive(self) -> dict[str, Any]:
        while b"\0" not in self._received:
            piece = self._socket.recv(1 << 20)
            assert piece, "Chromium has ended"
            self._received += piece
        text, self._received = self._received.split(b"\0", 1)
        message = json.loads(text)
        event = message.get("method")
        assert event not in (
            "Runtime.exceptionThrown",
            "Runtime.consoleAPICalled",
            "Log.entryAdded",
            "Page.javascriptDialogOpening",
        ), message
        if event == "Network.requestWillBeSent":
            assert message["params"]["request"]["url"] in (self._url, "data:,"), message
        self._loaded |= event == "Page.loadEventFired"
        return message
