version: v2
clean: true
inputs:
  - directory: ../../protos
plugins:
  - local: protoc-gen-ts_proto
    out: gen
    strategy: all
    opt: [outputServices=grpc-js, esModuleInterop=true, importSuffix=.js, env=node]
