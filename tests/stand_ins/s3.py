"""S3 on loopback: moto, behind the check of regions that moto leaves out.

A request that is signed for another region than its bucket's is answered with 301 and x-amz-bucket-region.
"""

import logging
import re
import threading
from contextlib import contextmanager

import boto3
import pytest
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

from gecforge.storage import object_stores

DEFAULT_REGION = "us-east-1"
_SIGNED_REGION = re.compile(r"Credential=[^/]+/\d+/([^/]+)/")
_MOVED = b"<Error><Code>PermanentRedirect</Code><Message>Address the bucket at its own endpoint.</Message></Error>"


class Regions:
    """A WSGI application. `requests` holds the method and path of each one."""

    def __init__(self, regions):
        self.regions = regions
        self.requests = []
        self._moto = DomainDispatcherApplication(create_backend_app)

    def __call__(self, request, respond):
        self.requests.append((request["REQUEST_METHOD"], request["PATH_INFO"]))
        region = self.regions.get(request["PATH_INFO"].split("/")[1])
        if region in (None, _SIGNED_REGION.search(request["HTTP_AUTHORIZATION"])[1]):
            return self._moto(request, respond)
        respond("301 Moved Permanently", [("x-amz-bucket-region", region), ("Content-Length", str(len(_MOVED)))])
        return [] if request["REQUEST_METHOD"] == "HEAD" else [_MOVED]


@contextmanager
def s3(regions):
    """A running stand-in, to which every s3:// address leads. `regions` gives each bucket's name and region."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    application = Regions(regions)
    server = make_server("127.0.0.1", 0, application, threaded=True)
    address = f"http://127.0.0.1:{server.server_port}"
    # With made-up keys and a region, nothing looks for real ones.
    settings = {"ENDPOINT_URL": address, "ENDPOINT_URL_S3": address, "EC2_METADATA_DISABLED": "true"}
    settings |= {"ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test"}
    settings |= {"DEFAULT_REGION": DEFAULT_REGION, "REGION": DEFAULT_REGION}
    with pytest.MonkeyPatch.context() as patch:
        for name, value in settings.items():
            patch.setenv(f"AWS_{name}", value)
        # Before any request: it must go to the stand-in.
        assert address in repr(object_stores._s3_in(None, object_stores.endpoint_of("s3")).__reduce__())
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            for bucket, region in regions.items():
                where = (
                    {} if region == DEFAULT_REGION else {"CreateBucketConfiguration": {"LocationConstraint": region}}
                )
                boto3.client("s3", region_name=region, endpoint_url=address).create_bucket(Bucket=bucket, **where)
            yield application
        finally:
            server.shutdown()
