"""Reading and writing text, JSON and YAML."""

from contenders import Row, buf, on_bytes, on_message

SUFFIXES = {"text": "pbtxt", "json": "json", "yaml": "yaml"}


def reading(name, format):
    def ours(cls, data):
        import dynmsg

        return dynmsg.decode(data, cls, format=format)

    def by_google(cls, data):
        import yaml
        from google.protobuf import json_format, text_format

        if format == "yaml":
            return json_format.ParseDict(yaml.load(data, yaml.CSafeLoader), cls())
        return text_format.Parse(data.decode(), cls())

    file = f"{name}.{SUFFIXES[format]}"
    contenders = on_bytes(file, ours, by_google, (lambda cls, data: cls.from_json(data)) if format == "json" else None)
    return with_peers(contenders, buf(file, format.replace("text", "txtpb"), "binpb"))


def writing(name, format):
    def ours(message):
        import dynmsg

        return dynmsg.encode(message, format=format)

    def by_google(message):
        import yaml
        from google.protobuf import json_format, text_format

        if format == "yaml":
            return yaml.dump(json_format.MessageToDict(message), Dumper=yaml.CSafeDumper)
        return text_format.MessageToString(message)

    file = f"{name}.pb"
    contenders = on_message(file, ours, by_google, (lambda message: message.to_json()) if format == "json" else None)
    return with_peers(contenders, buf(file, "binpb", format.replace("text", "txtpb")))


def with_peers(contenders, buf_convert):
    """For JSON, protobuf-py is the baseline."""
    contenders["baseline"] = contenders.pop("protobuf-py", contenders["baseline"])
    return contenders | {"buf": buf_convert}


ROWS = [
    *(
        Row(f"{title}, {name}", target, job(name, format))
        for title, job, format, target in (
            ("Text in", reading, "text", 1 / 30),
            ("Text out", writing, "text", 1 / 20),
        )
        for name in ("wide", "model", "frozen")
    ),
    *(Row(f"JSON in, {name}", 0.4, reading(name, "json")) for name in ("wide", "model", "summary")),
    Row("JSON in, frozen", 3, reading("frozen", "json")),
    *(Row(f"JSON out, {name}", 1.0, writing(name, "json")) for name in ("wide", "model", "summary")),
    Row("JSON out, frozen", 1.3, writing("frozen", "json")),
    Row("YAML in, wide", 1 / 2, reading("wide", "yaml")),
    Row("YAML out, wide", 1 / 2, writing("wide", "yaml")),
]
