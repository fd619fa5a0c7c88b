"""Notifications to an MQTT broker."""

import json
import ssl
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs

import cmsdk
from cmsdk.checks import whole


@attrs.define(kw_only=True)
class MqttSink(cmsdk.Sink):
    """Publishes each notification as JSON at QoS 1, and waits for the broker to accept it.

    It speaks MQTT 5, in which a broker says so when it refuses a message.

    Attributes:
        port: 8883 by default, or 1883 without TLS.
        topic: The one topic for all notifications.
        tls: Whether to encrypt. The broker's certificate and name are then always verified.
        ca_file: Certificates to trust instead of the system's.
        cert_file: This client's certificate, if the broker asks for one; `key_file` is its key.
        timeout: Seconds to wait for the broker.
    """

    host: str
    port: int | None = None
    topic: str = "cmsdk/alarms"
    username: str | None = None
    password: str | None = attrs.field(default=None, repr=False)
    tls: bool = True
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    timeout: float = attrs.field(default=10.0, validator=attrs.validators.gt(0))

    def __attrs_post_init__(self) -> None:
        cmsdk.import_extra("paho.mqtt.client", extra="mqtt")
        if not self.host or "/" in self.host or self.host.count(":") == 1:
            raise cmsdk.SettingError(
                'host must be a bare name or address, such as "broker.example.com". Give the port '
                "with `port`."
            )
        if not self.topic or set(self.topic) & set("+#\0"):
            raise cmsdk.SettingError(f"topic must be a name without + or #, not {self.topic!r}.")
        self.port = None if self.port is None else whole(self.port, "port", 1, 65_535)
        if self.password is not None and self.username is None:
            raise cmsdk.SettingError("password needs a username.")
        if not self.tls and (self.ca_file or self.cert_file):
            raise cmsdk.SettingError("ca_file and cert_file need TLS. Remove tls = false.")
        if self.tls:
            self._tls_context()

    def send(self, notification: Mapping[str, Any]) -> None:
        # Alarms are rare, so each has a connection of its own, and none can go stale unseen.
        client = self._client()
        answers: list[Any] = []
        client.on_connect = client.on_publish = lambda *arguments: answers.append(arguments[3])
        try:
            client.connect(self.host, self.port or (8883 if self.tls else 1883))
            self._await_consent(client, answers, "the connection")
            client.publish(self.topic, json.dumps(notification), qos=1)
            self._await_consent(client, answers, "the message")
        except OSError as error:
            raise cmsdk.DeliveryError(
                f"No connection to the broker {self.host}: {error}. Check the broker, and host, "
                "port, tls and ca_file."
            ) from error
        finally:
            client.disconnect()

    def _client(self) -> Any:
        paho = cmsdk.import_extra("paho.mqtt.client", extra="mqtt")
        client = paho.Client(paho.CallbackAPIVersion.VERSION2, protocol=paho.MQTTv5)
        client.connect_timeout = self.timeout
        client.username_pw_set(self.username, self.password)
        if self.tls:
            client.tls_set_context(self._tls_context())
        return client

    def _tls_context(self) -> ssl.SSLContext:
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
            if self.cert_file:
                context.load_cert_chain(self.cert_file, self.key_file)
        except OSError as error:
            raise cmsdk.SettingError(
                f"ca_file, cert_file or key_file does not load as a PEM file: {error}."
            ) from error
        return context

    def _await_consent(self, client: Any, answers: list[Any], request: str) -> None:
        deadline = time.monotonic() + self.timeout
        while not answers:
            lost = client.loop(timeout=0.2)
            if not answers and (lost or time.monotonic() > deadline):
                raise ConnectionError(f"it did not answer {request}")
        if (answer := answers.pop()).is_failure:
            raise cmsdk.DeliveryError(
                f"The broker {self.host} refused {request}: {answer}. Check username and "
                f"password, and that they may publish to {self.topic}."
            )
