- id: dynmsg-check
  name: dynmsg check
  description: Reads protobuf data against its schema, and fails on any warning or error.
  entry: dynmsg check
  language: python
  additional_dependencies: [grpcio-tools]  # It compiles .proto files.
  files: '\.(txtpb|textproto|textpb|pbtxt|binpb|proto)$|(^|/)dynmsg\.yaml$'  # The last two stand for their project.
  require_serial: true  # One process loads the schema once.
