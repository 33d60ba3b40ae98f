- id: dynmsg-check
  name: dynmsg check
  description: Reads protobuf data against its schema, and fails on any warning or error.
  entry: dynmsg check
  language: python
  # The first compiles .proto files. The second goes to pip too: configs are small, so dynmsg need not be compiled.
  additional_dependencies: [grpcio-tools, --config-settings=--global-option=--plain]
  files: '\.(txtpb|textproto|textpb|pbtxt|binpb|proto)$|(^|/)dynmsg\.yaml$'  # The last two stand for their project.
  require_serial: true  # One process loads the schema once.
