"""Print the API reference, docs/api.md, from the protos' comments."""

import tempfile
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import Any

from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto, FileDescriptorSet
from grpc_tools import protoc

PROTOS = Path(__file__).resolve().parent
HEADING = """# API reference

Generated from `protos/osw/v1`. Every service is reached at the host controller's address;
[Writing an agent](agents.md#any-other-language) gives the order of the calls, and
[Security and limits](security.md#limits) the limits that they all share.
"""


def descriptors() -> list[FileDescriptorProto]:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "set")
        includes = [f"-I{PROTOS}", f"-I{files('grpc_tools') / '_proto'}"]
        sources = map(str, sorted(PROTOS.glob("osw/v1/*.proto")))
        if protoc.main(["protoc", *includes, "--include_source_info", f"-o{out}", *sources]):
            raise SystemExit("protoc failed; its errors are above.")
        return sorted(FileDescriptorSet.FromString(out.read_bytes()).file, key=lambda file: file.name)


def link(type_name: str) -> str:
    name = type_name.removeprefix(".osw.v1.")
    return f"[{name}](#{name.replace('.', '').lower()})"


def type_of(field: FieldDescriptorProto, message: Any) -> str:
    for entry in message.nested_type:
        if entry.options.map_entry and field.type_name.endswith(f".{entry.name}"):
            return "map of {} to {}".format(*(type_of(each, entry) for each in entry.field))
    name = (
        link(field.type_name)
        if field.type_name
        else field.Type.Name(field.type).removeprefix("TYPE_").lower()
    )
    if field.label == field.LABEL_REPEATED:
        return f"repeated {name}"
    if field.proto3_optional:
        return f"optional {name}"
    return (
        f"{name} (one of `{message.oneof_decl[field.oneof_index].name}`)"
        if field.HasField("oneof_index")
        else name
    )


class Page:
    """One file's part. A comment is found by the field numbers and indexes that lead to its subject."""

    def __init__(self, file: FileDescriptorProto) -> None:
        self.file = file
        self.comments = {
            tuple(each.path): " ".join(each.leading_comments.split())
            for each in file.source_code_info.location
        }

    def section(
        self, title: str, path: tuple[int, ...], header: str, member: int, rows: list[str]
    ) -> Iterator[str]:
        yield f"### {title}\n\n{self.comments[path]}\n"
        if rows:
            yield f"| {header} | |\n|{'---|' * (header.count('|') + 2)}"
            for number, row in enumerate(rows):
                yield "| {} | {} |".format(row, self.comments[(*path, member, number)].replace("|", "\\|"))
            yield ""

    def enum(self, enum: Any, path: tuple[int, ...], scope: str = "") -> Iterator[str]:
        yield from self.section(
            scope + enum.name, path, "Value", 2, [f"`{value.name}`" for value in enum.value]
        )

    def message(self, message: Any, path: tuple[int, ...], scope: str = "") -> Iterator[str]:
        if not message.options.map_entry:
            rows = [f"`{field.name}` | {type_of(field, message)}" for field in message.field]
            yield from self.section(scope + message.name, path, "Field | Type", 2, rows)
            for number, inner in enumerate(message.nested_type):
                yield from self.message(inner, (*path, 3, number), f"{scope}{message.name}.")
            for number, inner in enumerate(message.enum_type):
                yield from self.enum(inner, (*path, 4, number), f"{scope}{message.name}.")

    def lines(self) -> Iterator[str]:
        yield f"## {Path(self.file.name).name}\n"
        for number, service in enumerate(self.file.service):
            rows = [
                f"`{m.name}` | {'stream ' * m.client_streaming}{link(m.input_type)} | "
                f"{'stream ' * m.server_streaming}{link(m.output_type)}"
                for m in service.method
            ]
            yield from self.section(service.name, (6, number), "Method | Request | Reply", 2, rows)
        for number, message in enumerate(self.file.message_type):
            yield from self.message(message, (4, number))
        for number, enum in enumerate(self.file.enum_type):
            yield from self.enum(enum, (5, number))


if __name__ == "__main__":
    print("\n".join([HEADING, *(line for file in descriptors() for line in Page(file).lines())]).rstrip())
