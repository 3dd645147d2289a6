"""Generate the Python stubs, with their types, from the protos. Every build and every setup runs this."""

import os
import re
import sys
from importlib.resources import files
from pathlib import Path

from grpc_tools import protoc

PROTOS = Path(__file__).resolve().parent
# A stub refuses any runtime older than the generator, though it uses nothing new. OSWorld's agents
# import libraries that hold protobuf at 5, so pyproject.toml sets the floor, and a test runs on it.
VERSION_CHECK = re.compile(
    r"^(_runtime_version\.Validate\w+\(|if _version_not_supported:\n.*?\()$.*?^ *\)\n",
    re.MULTILINE | re.DOTALL,
)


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
    for stub in out.glob("osw/v1/*_pb2*.py"):
        stub.write_text(VERSION_CHECK.sub("", stub.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    generate(PROTOS.parent / "clients" / "python")
