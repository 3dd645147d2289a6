# Stubs for Go and Java: `buf generate`, with each plugin on the PATH.
# Python's come from protos/generate.py, and TypeScript's from examples/typescript.
version: v2
plugins:
  - local: protoc-gen-go
    out: gen/go
    opt: paths=source_relative
  - local: protoc-gen-go-grpc
    out: gen/go
    opt: paths=source_relative
  - protoc_builtin: java
    out: gen/java
  - local: protoc-gen-grpc-java
    out: gen/java
