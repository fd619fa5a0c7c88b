"""Notifications as HTTP POST requests."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import attrs
import requests

import cmsdk


@attrs.frozen
class WebhookSink(cmsdk.Sink):
    """Posts each notification as JSON, with its id also in the header `Idempotency-Key`.

    Only an answer from 200 to 299 counts as delivered. Redirects are not followed.

    Attributes:
        url: An http or https address. Messages name only its host, as the rest is often a secret.
        headers: Further headers, such as `Authorization`.
        ca_file: Certificates to trust instead of the usual authorities'.
        timeout: Seconds to wait for the receiver.
    """

    url: str = attrs.field(repr=False)
    headers: dict[str, str] = attrs.field(factory=dict, repr=False, kw_only=True)
    ca_file: Path | None = attrs.field(default=None, kw_only=True)
    timeout: float = attrs.field(default=10.0, validator=attrs.validators.gt(0), kw_only=True)

    def __attrs_post_init__(self) -> None:
        if urlsplit(self.url).scheme not in ("http", "https") or not urlsplit(self.url).hostname:
            raise cmsdk.SettingError("url must begin with https:// or http:// and a host.")
        try:  # Now, and not on the day of the first alarm.
            requests.Request("POST", self.url, headers={**self.headers}).prepare()
            # Older releases of requests let a final line break through, and fail on sending.
            if b"\n" in "".join(self.headers.values()).encode("latin-1"):
                raise ValueError("line break")
        except (TypeError, ValueError):
            raise cmsdk.SettingError(
                "url must have a valid host and port, and headers must be a table of plain "
                'one-line texts, as in { Authorization = "Bearer ${TOKEN}" }.'
            ) from None
        if self.ca_file and not Path(self.ca_file).is_file():
            raise cmsdk.SettingError(f"ca_file {self.ca_file} does not exist.")

    def send(self, notification: Mapping[str, Any]) -> None:
        host = urlsplit(self.url).hostname
        try:
            with requests.post(
                self.url,
                json=notification,
                headers={"Idempotency-Key": notification["id"], **self.headers},
                verify=str(self.ca_file) if self.ca_file else True,
                timeout=self.timeout,
                allow_redirects=False,
                stream=True,  # The body is of no use, however long it is.
            ) as response:
                status = response.status_code
        except requests.RequestException as error:
            # The library's own message quotes the whole address or header.
            raise cmsdk.DeliveryError(
                f"No answer from {host} ({type(error).__name__}). Check the receiver, and url, "
                "headers and ca_file."
            ) from None
        if not 200 <= status < 300:
            raise cmsdk.DeliveryError(f"{host} answered HTTP {status}. Check url and headers.")
