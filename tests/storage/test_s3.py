"""Reading and writing on S3, judged by boto3."""

import os
from pathlib import Path

import numpy as np
import pytest
from running import run
from small_models import write_model
from small_onnx import branching

import dynmsg
from dynmsg import FileError, tf
from dynmsg._files.storage import s3 as our_s3
from dynmsg.tf import NodeDef

s3fs = pytest.importorskip("s3fs")

PROPERTIES = {
    "ServerSideEncryption": "aws:kms",
    "SSEKMSKeyId": "the-key",
    "ContentType": "application/x-protobuf",
    "CacheControl": "max-age=60",
    "Metadata": {"team": "vision"},
    "StorageClass": "STANDARD_IA",
}


def keys_in(s3, bucket):
    return [found["Key"] for found in s3.list_objects_v2(Bucket=bucket).get("Contents", [])]


def content(s3, bucket, key):
    return s3.get_object(Bucket=bucket, Key=key)["Body"].read()


def properties(s3, bucket, key):
    head = s3.head_object(Bucket=bucket, Key=key)
    return {name: head.get(name) for name in PROPERTIES}


def upload(s3, bucket, folder, **options):
    for path in Path(folder).rglob("*"):
        if path.is_file():
            s3.put_object(Bucket=bucket, Key=path.as_posix(), Body=path.read_bytes(), **options)


def before_each_call(monkeypatch, act):
    """Have `act` see each request of s3fs, by its method and its arguments, before it is sent."""
    original = s3fs.S3FileSystem._get_s3_method_kwargs

    def watched(self, method, *lists, **given):
        arguments = original(self, method, *lists, **given)
        act(method.__name__, arguments)
        return arguments

    monkeypatch.setattr(s3fs.S3FileSystem, "_get_s3_method_kwargs", watched)
    s3fs.S3FileSystem.clear_instance_cache()


@pytest.mark.parametrize(
    ("statement", "new", "in_parts"),
    [("name = b", b"\n\x01b", False), ("name = b", b"\n\x01b", True), ("del name", b"", False)],
)
def test_an_edit_keeps_encryption_type_metadata_tags_and_grants(s3, bucket, monkeypatch, statement, new, in_parts):
    if in_parts:
        monkeypatch.setattr(our_s3, "LARGEST_COPY", 1)
    s3.put_object(
        Bucket=bucket, Key="a b.pb", Body=b"\n\x01a", Tagging="cost=a%2Bb%20c", ACL="public-read", **PROPERTIES
    )
    grants = s3.get_object_acl(Bucket=bucket, Key="a b.pb")["Grants"]
    uploads = []
    before_each_call(monkeypatch, lambda method, sent: uploads.append(sent) if sent.get("Body") else None)
    run("edit", f"s3://{bucket}/a b.pb", statement, "-i", "-t", "NodeDef")
    assert (keys_in(s3, bucket), content(s3, bucket, "a b.pb")) == (["a b.pb"], new)
    assert properties(s3, bucket, "a b.pb") == PROPERTIES
    assert s3.get_object_tagging(Bucket=bucket, Key="a b.pb")["TagSet"] == [{"Key": "cost", "Value": "a+b c"}]
    kept = s3.get_object_acl(Bucket=bucket, Key="a b.pb")["Grants"]
    assert sorted(grant["Permission"] for grant in kept) == sorted(grant["Permission"] for grant in grants)
    assert [sent["SSEKMSKeyId"] for sent in uploads] == ["the-key"] * bool(new)  # Not even the staged one is bare.


def test_an_object_that_changed_after_it_was_read_is_left(s3, bucket):
    s3.put_object(Bucket=bucket, Key="n.pb", Body=b"\n\x01a")
    edited = dynmsg.open(f"s3://{bucket}/n.pb", NodeDef).edit("name = b")
    assert edited.message.name == "b"
    s3.put_object(Bucket=bucket, Key="n.pb", Body=b"\n\x01c")
    with pytest.raises(FileError, match="changed after it was"):
        edited.save()
    assert (keys_in(s3, bucket), content(s3, bucket, "n.pb")) == (["n.pb"], b"\n\x01c")


def test_the_last_request_is_conditional_and_its_failure_undoes_the_others(s3, bucket, monkeypatch):
    """The test's server does not judge the condition of a copy, so this does, as S3 would."""
    from botocore.exceptions import ClientError
    from s3fs.errors import translate_boto_error

    for name in "abc":
        s3.put_object(Bucket=bucket, Key=f"d/{name}.pb", Body=b"\n\x03old", **PROPERTIES)

    def interfere(method, sent):
        if method == "copy_object" and sent["Key"] == "d/b.pb" and "IfMatch" in sent:
            tag = s3.put_object(Bucket=bucket, Key="d/b.pb", Body=b"\n\x06theirs")["ETag"]
            if sent["IfMatch"] != tag:
                raise translate_boto_error(ClientError({"Error": {"Code": "PreconditionFailed"}}, method))

    before_each_call(monkeypatch, interfere)
    with pytest.raises(FileError, match=r"b\.pb: the file changed after it was read"):
        dynmsg.open(f"s3://{bucket}/d/*.pb", NodeDef).edit("name = new").save()
    assert [content(s3, bucket, key)[2:] for key in keys_in(s3, bucket)] == [b"old", b"theirs", b"old"]
    assert properties(s3, bucket, "d/a.pb") == PROPERTIES


@pytest.mark.parametrize("failing", ["put_object", "upload_part", "complete_multipart_upload", "copy_object"])
def test_a_failed_upload_leaves_the_old_object_and_nothing_else(s3, bucket, monkeypatch, failing):
    s3.put_object(Bucket=bucket, Key="n.pb", Body=b"\n\x01a")

    def fail(method, sent):
        if method == failing:
            raise ConnectionResetError("the connection broke")

    before_each_call(monkeypatch, fail)
    monkeypatch.setattr(s3fs.S3FileSystem, "default_block_size", 5 << 20)
    new = NodeDef(name="b" * (1 if failing == "put_object" else 6 << 20))
    with pytest.raises(FileError, match=r"n\.pb: the connection broke"):
        dynmsg.open(f"s3://{bucket}/n.pb", NodeDef).replace(new).save()
    assert (keys_in(s3, bucket), content(s3, bucket, "n.pb")) == (["n.pb"], b"\n\x01a")
    assert "Uploads" not in s3.list_multipart_uploads(Bucket=bucket)


@pytest.mark.parametrize("arguments", [("graph.pb", "g.pb"), ("model", "model/"), ("train.tfrecord", "folder/")])
def test_a_mistyped_bucket_is_not_created(s3, samples, arguments):
    source, target = arguments
    said = run("edit", source, "del .99", "--allow-empty", "-o", f"s3://mistyped/{target}", status=2).stderr
    assert "no such bucket" in said
    assert "mistyped" not in [found["Name"] for found in s3.list_buckets()["Buckets"]]


def test_a_refusal_is_not_called_a_missing_file(s3, bucket, monkeypatch):
    def refuse(method, sent):
        raise PermissionError("Forbidden")

    before_each_call(monkeypatch, refuse)
    with pytest.raises(PermissionError, match="forbidden"):
        dynmsg.read(f"s3://{bucket}/n.pb")


def test_datasets_work_as_on_a_disk(s3, bucket, samples):
    root = f"s3://{bucket}/data"
    s3.put_object(Bucket=bucket, Key="data/", Body=b"")  # As the console makes a folder.
    run("convert", "train.tfrecord", f"{root}/train.tfrecord.gz", "--shards", "3")
    label = 'features.feature["label"].values'
    run("edit", root, f"{label}[0] += 1", "-i", "--jobs", "2")
    run("edit", "train.tfrecord", f"{label}[0] += 1", "-i")
    assert run("get", f"{root}/train*", label).stdout == run("get", "train.tfrecord", label).stdout
    assert len(keys_in(s3, bucket)) == 4
    run("get", root, 'features.feature["image"].values', "--limit", "2", "-o", f"s3://{bucket}/images/")
    run("get", root, f".{{label: {label}[0]}}", "-o", f"s3://{bucket}/labels.parquet")
    assert content(s3, bucket, "labels.parquet").startswith(b"PAR1")
    assert sum(key.startswith("images/") for key in keys_in(s3, bucket)) == 2
    s3.delete_object(Bucket=bucket, Key="data/train.tfrecord.gz-00001-of-00003")
    assert "incomplete" in run("convert", root, "-o", "all.tfrecord", status=2).stderr


def test_schemas_patches_values_and_events_come_from_urls(s3, bucket, samples):
    root = f"s3://{bucket}"
    Path("more.config").write_text("batch_size: 5\n")
    Path("name.txt").write_text("b.tfrecord")
    flags = "-s", "pipeline.proto", "-t", "Pipeline"
    run("edit", "pipeline.config", "ssd.num_classes = 9", "-o", "new.config", *flags)
    Path("change.yaml").write_text(run("diff", "pipeline.config", "new.config", "--patch", *flags, status=1).stdout)
    run("schema", "pipeline.proto", "-o", f"{root}/set.binpb")
    upload(s3, bucket, ".")

    def edited(prefix, schema):
        files = (
            "--merge",
            f"{prefix}more.config",
            "--patch",
            f"{prefix}change.yaml",
            "--arg-file",
            f"v={prefix}name.txt",
        )
        return run("edit", f"{prefix}pipeline.config", "inputs += $v", *files, "-s", schema, "-t", "Pipeline").stdout

    for schema in "set.binpb", "pipeline.proto":
        assert edited(f"{root}/", f"{root}/{schema}") == edited("", "pipeline.proto")
    assert list(tf.scalars(f"{root}/logs")) == list(tf.scalars("logs"))
    said = run(
        "convert", "new.config", "-o", f"{root}/set.binpb", "-s", f"{root}/set.binpb", "-t", "Pipeline", status=2
    )
    assert "a source of the schema" in said.stderr


def test_a_models_variables_are_changed_in_place(s3, bucket):
    write_model("model")
    upload(s3, bucket, "model", **PROPERTIES)
    url = f"s3://{bucket}/model"
    key = next(variable["name"] for variable in tf.variables(url) if variable["dtype"] == "DT_FLOAT")
    new = tf.Checkpoint(url)[key] + 1
    tf.set_variable(url, key, new, f"s3://{bucket}/copy")
    for model in url, "model":
        tf.set_variable(model, key, new)
    local = sorted(path.as_posix() for path in Path("model").rglob("*") if path.is_file())
    assert [key for key in keys_in(s3, bucket) if key.startswith("model/")] == local
    for path in local:
        assert content(s3, bucket, path) == content(s3, bucket, "copy" + path[5:]) == Path(path).read_bytes()
        assert properties(s3, bucket, path) == PROPERTIES
    tf.write_checkpoint(f"s3://{bucket}/new/ckpt", {"w": np.float32([1, 2])})
    assert tf.Checkpoint(f"s3://{bucket}/new")["w"].tolist() == [1, 2]
    assert os.listdir() == ["model"]


def test_weights_that_an_edit_moves_out_of_a_model_stay_encrypted(s3, bucket):
    s3.put_object(Bucket=bucket, Key="m.onnx", Body=branching().toByteArray(), **PROPERTIES)
    run("onnx", "move-weights", f"s3://{bucket}/m.onnx", "--external", "w.bin", "-i")
    assert [properties(s3, bucket, key) for key in ("m.onnx", "w.bin")] == [PROPERTIES, PROPERTIES]


def test_a_large_model_is_edited_in_place_with_its_weights_left_in_a_download(s3, bucket):
    data = branching(1 << 19).toByteArray()
    s3.put_object(Bucket=bucket, Key="m.onnx", Body=data, **PROPERTIES)
    Path("m.onnx").write_bytes(data)
    for model in f"s3://{bucket}/m.onnx", "m.onnx":
        run("edit", model, "graph.name = h", "-i")
    assert content(s3, bucket, "m.onnx") == Path("m.onnx").read_bytes() != data
    assert properties(s3, bucket, "m.onnx") == PROPERTIES
