"""The status in the frame that ends a body of gRPC-Web, which has HTTP headers, or of Connect, which has JSON."""

from __future__ import annotations

import json
import re
from urllib.parse import unquote

from dynmsg._errors import brief

_CODES = (
    *("OK", "CANCELLED", "UNKNOWN", "INVALID_ARGUMENT", "DEADLINE_EXCEEDED", "NOT_FOUND", "ALREADY_EXISTS"),
    *("PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION", "ABORTED", "OUT_OF_RANGE", "UNIMPLEMENTED"),
    *("INTERNAL", "UNAVAILABLE", "DATA_LOSS", "UNAUTHENTICATED"),
)


def failure_in(trailers: bytes) -> str | None:
    """Say how the call failed, if it did."""
    text = trailers.decode(errors="replace")
    code, message = _of_connect(text) if text.lstrip().startswith("{") else _of_grpc_web(text)
    if code == "OK":
        return None
    return f"the call failed with the status {code}" + (f": {brief(message, 500)}" if message else "")


def _of_grpc_web(text: str) -> tuple[str, str]:
    status = re.search(r"(?im)^grpc-status:\s*([0-9]{1,9})", text)
    message = re.search(r"(?im)^grpc-message:[ \t]*([^\r\n]*)", text)
    number = int(status[1]) if status else 0
    return _CODES[number] if number < len(_CODES) else str(number), unquote(message[1]) if message else ""


def _of_connect(text: str) -> tuple[str, str]:
    try:
        error = json.loads(text).get("error")
    except (ValueError, RecursionError):
        error = None
    if not isinstance(error, dict):
        return "OK", ""
    code = str(error.get("code")).upper().replace("CANCELED", "CANCELLED")
    return code if code in _CODES[1:] else "UNKNOWN", str(error.get("message") or "")
