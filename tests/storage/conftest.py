"""Servers on this machine's loopback address."""

import functools
import http.server
import threading
import uuid

import pytest


class _QuietFiles(http.server.SimpleHTTPRequestHandler):
    """Python's own server, which sends only whole files. A name such as `status-403` gets that answer."""

    def send_head(self):
        if "status-" in self.path:
            return self.send_error(int(self.path.partition("status-")[2][:3]))
        return super().send_head()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def web(folder):
    """The URL of the working folder."""
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(_QuietFiles, directory=folder))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield f"http://127.0.0.1:{server.server_port}"
    server.shutdown()
    server.server_close()


@pytest.fixture(scope="session")
def s3_server():
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture
def s3(s3_server, folder, monkeypatch):
    """A client of that server, which shares no code with dynmsg. The environment leads s3fs there too."""
    import boto3

    settings = {
        "AWS_ENDPOINT_URL": s3_server,
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "testing",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": str(folder / "no-config"),
    }
    for name in "AWS_PROFILE", "AWS_SESSION_TOKEN", "AWS_ENDPOINT_URL_S3", "FSSPEC_S3_ENDPOINT_URL":
        monkeypatch.delenv(name, raising=False)
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    return boto3.client("s3", endpoint_url=s3_server)


@pytest.fixture
def bucket(s3):
    name = uuid.uuid4().hex
    s3.create_bucket(Bucket=name)
    return name
