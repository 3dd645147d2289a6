"""Generate the stubs in this checkout. Run it after changing a proto; every setup runs it too.

The generator needs an older protobuf than the checkout uses, so it gets an environment of its own, inside
the one that runs this. Only the first run, and the first after a change of the pins, downloads anything.
"""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = Path(sys.prefix, "stub-generator")


def main() -> None:
    python = ENVIRONMENT / ("Scripts" if sys.platform == "win32" else "bin") / "python"
    uv = [sys.executable, "-m", "uv", "--quiet"]
    for command in (
        [*uv, "venv", "--allow-existing", "--python", sys.executable, ENVIRONMENT],
        [*uv, "pip", "sync", "--python", ENVIRONMENT, ROOT / "deploy/constraints/build.txt"],
        [python, ROOT / "protos/write_stubs.py"],
    ):
        if code := subprocess.call(command):
            sys.exit(code)


if __name__ == "__main__":
    main()
