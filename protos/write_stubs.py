"""Write the Python stubs, with their types, from the protos.

It needs the generator that pyproject.toml names as a build requirement. Every build runs it with that one,
and so does generate.py.
"""

import os
import sys
from importlib.resources import files
from pathlib import Path

from grpc_tools import protoc

PROTOS = Path(__file__).resolve().parent


def generate(out: Path) -> None:
    """Write the package `osw.v1` under `out`, and remove stubs whose proto has gone."""
    sources = sorted(PROTOS.glob("osw/v1/*.proto"))
    names = {source.stem for source in sources}
    for stub in out.glob("osw/v1/*_pb2*.py*"):
        if stub.name.partition("_pb2")[0] not in names:
            stub.unlink()
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    outputs = [f"--python_out={out}", f"--grpc_python_out={out}"]
    outputs += [f"--mypy_out=quiet:{out}", f"--mypy_grpc_out=quiet:{out}"]
    includes = [f"-I{PROTOS}", f"-I{files('grpc_tools') / '_proto'}"]
    if protoc.main(["protoc", *includes, *outputs, *map(str, sources)]):
        raise SystemExit("protoc failed; its errors are above.")


if __name__ == "__main__":
    generate(PROTOS.parent / "clients" / "python")
