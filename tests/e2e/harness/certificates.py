"""A certificate authority, made with the openssl command."""

import subprocess
from pathlib import Path
from typing import NamedTuple

WEAK_KEY = ["-newkey", "rsa:1024", "-noenc"]
NEW_KEY = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc"]


class Identity(NamedTuple):
    cert: Path
    key: Path

    def flags(self) -> list[object]:
        return ["--tls-cert", self.cert, "--tls-key", self.key]


class Authority:
    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self.folder = folder
        self.cert = folder / "ca.pem"
        subject = f"/CN={folder.name}"
        self._openssl("req", "-x509", *NEW_KEY, "-subj", subject, "-keyout=ca.key", "-out=ca.pem")

    def issue(
        self,
        name: str,
        hosts: str = "DNS:localhost,IP:127.0.0.1",
        days: int = 2,
        weak: bool = False,
    ) -> Identity:
        """One that lasts 0 days has expired."""
        made = Identity(self.folder / f"{name}.pem", self.folder / f"{name}.key")
        terms = ["-subj", f"/CN={name}", "-addext", f"subjectAltName={hosts}"]
        self._openssl(
            "req", *(WEAK_KEY if weak else NEW_KEY), *terms, "-keyout", made.key, "-out=request.pem"
        )
        signing = ["-CA=ca.pem", "-CAkey=ca.key", "-days", days, "-copy_extensions=copy"]
        self._openssl("x509", "-req", "-in=request.pem", *signing, "-out", made.cert)
        return made

    def _openssl(self, *arguments: object) -> None:
        argv = ["openssl", *map(str, arguments)]
        subprocess.run(argv, cwd=self.folder, capture_output=True, check=True)
