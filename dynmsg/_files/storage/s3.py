"""What S3 needs beyond fsspec: a copy that keeps an object's properties, and that fails if its target has changed."""

from __future__ import annotations

import errno
from contextlib import suppress
from urllib.parse import quote, urlencode

from dynmsg._files.storage.file_systems import Remote

_PROPERTIES = (
    *("ServerSideEncryption", "SSEKMSKeyId", "BucketKeyEnabled", "StorageClass", "Metadata", "WebsiteRedirectLocation"),
    *("ContentType", "ContentEncoding", "ContentLanguage", "ContentDisposition", "CacheControl", "Expires"),
)
_OFFLINE = "GLACIER", "DEEP_ARCHIVE"  # An object in these classes cannot be copied.
_GRANTS = {"READ": "GrantRead", "READ_ACP": "GrantReadACP", "WRITE_ACP": "GrantWriteACP"}
LARGEST_COPY = 5 << 30  # S3 copies a larger object only in parts.
PART = 1 << 30


def properties_of(remote: Remote) -> dict[str, object]:
    """Return the arguments with which an upload or a copy comes to be like an object."""
    call, place = remote.system.call_s3, _place_of(remote)
    head = call("head_object", **place)
    found = {name: head[name] for name in _PROPERTIES if head.get(name)}
    if found.get("StorageClass") in _OFFLINE:
        del found["StorageClass"]
    # Some stores have no tags or access lists, and many users may edit an object but not see those.
    with suppress(OSError):
        if tags := call("get_object_tagging", **place)["TagSet"]:
            found["Tagging"] = urlencode({tag["Key"]: tag["Value"] for tag in tags}, quote_via=quote)
    with suppress(OSError):
        found |= _grants_of(remote)
    return found


def _grants_of(remote: Remote) -> dict[str, str]:
    """Return nothing if only the owner has access, since most buckets refuse any grant."""
    access = remote.system.call_s3("get_object_acl", **_place_of(remote))
    grantees: dict[str, list[str]] = {}
    for grant in access["Grants"]:
        grantee = grant["Grantee"]
        name = f'uri="{grantee["URI"]}"' if "URI" in grantee else f'id="{grantee.get("ID", "")}"'
        grantees.setdefault(_GRANTS.get(grant["Permission"], "GrantFullControl"), []).append(name)
    if len(access["Grants"]) < 2:
        return {}
    return {argument: ", ".join(names) for argument, names in grantees.items()}


def copy(source: Remote, target: Remote, expected_tag: str | None = None) -> bool:
    """Copy an object with its properties. Return False, and change nothing, if the target lacks the expected ETag."""
    condition = {"IfMatch": expected_tag} if expected_tag else {}
    try:
        _copy(source, target, condition)
    except OSError as error:
        code = getattr(error.__cause__, "response", {}).get("Error", {}).get("Code")
        if condition and code in ("PreconditionFailed", "ConditionalRequestConflict"):
            return False
        if not (condition and error.errno == errno.ENOSYS):
            raise
        _copy(source, target, {})  # This store has no conditions. The transaction has just compared the tag itself.
    finally:
        target.system.invalidate_cache(target.path)
    return True


def _copy(source: Remote, target: Remote, condition: dict[str, str]) -> None:
    call, origin, place = target.system.call_s3, _place_of(source), _place_of(target)
    properties, size = properties_of(source), source.facts()["size"]
    if size <= LARGEST_COPY:
        properties.pop("Tagging", None)  # They are copied anyway.
        call("copy_object", CopySource=origin, MetadataDirective="REPLACE", **place, **properties, **condition)
        return
    place["UploadId"] = call("create_multipart_upload", **place, **properties)["UploadId"]
    try:
        parts = []
        for number, start in enumerate(range(0, size, PART), 1):
            extent = f"bytes={start}-{min(start + PART, size) - 1}"
            answer = call("upload_part_copy", CopySource=origin, CopySourceRange=extent, PartNumber=number, **place)
            parts.append({"PartNumber": number, "ETag": answer["CopyPartResult"]["ETag"]})
        call("complete_multipart_upload", MultipartUpload={"Parts": parts}, **place, **condition)
    except BaseException:
        with suppress(OSError):
            call("abort_multipart_upload", **place)
        raise


def _place_of(remote: Remote) -> dict[str, str]:
    bucket, key, _ = remote.system.split_path(remote.path)
    return {"Bucket": bucket, "Key": key}
