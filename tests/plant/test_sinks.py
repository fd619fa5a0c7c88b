import json
import os
import pwd
import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import paho.mqtt.client as paho
import pytest
import trustme

import cmsdk
from cmsdk_plugins.sinks.local import JsonLinesSink
from cmsdk_plugins.sinks.mqtt import MqttSink
from cmsdk_plugins.sinks.webhook import WebhookSink

NOTE = {"id": "1", "message": "Ölpumpe"}
PASSWORD = "correct-horse"


@pytest.fixture
def pem(tmp_path):
    """An authority of the test's own, a stranger, and a server certificate for 127.0.0.1."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    trustme.CA().cert_pem.write_to_path(tmp_path / "stranger.pem")
    for name, host in (("server", "127.0.0.1"), ("misnamed", "other.invalid")):
        chain = authority.issue_cert(host).private_key_and_cert_chain_pem
        chain.write_to_path(tmp_path / f"{name}.pem")
    return lambda name: tmp_path / f"{name}.pem"


@contextmanager
def receiver(certificate=None):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.requests.append((server.status, self.headers, body))
            self.send_response(server.status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.status, server.requests = 200, []
        server.url = f"http{'s' * bool(certificate)}://127.0.0.1:{server.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def broker(program, tmp_path, pem, eventually):
    """A mosquitto on loopback that wants TLS and a password, and keeps sessions over a restart."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [program("mosquitto_passwd"), "-b", "-c", tmp_path / "users", "plant", PASSWORD]
    subprocess.run(command, check=True)
    (tmp_path / "rights").write_text("user plant\ntopic cmsdk/#\n")

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    @contextmanager
    def running(certificate="server"):
        (tmp_path / "broker.conf").write_text(
            f"user {pwd.getpwuid(os.getuid()).pw_name}\nlog_dest none\n"
            f"persistence true\npersistence_location {tmp_path}/\n"
            f"password_file {tmp_path}/users\nacl_file {tmp_path}/rights\n"
            f"listener {port} 127.0.0.1\n"
            f"certfile {pem(certificate)}\nkeyfile {pem(certificate)}\n"
        )
        with subprocess.Popen([program("mosquitto"), "-c", tmp_path / "broker.conf"]) as process:
            try:
                eventually(is_listening)
                yield
            finally:
                process.terminate()

    running.port = port
    return running


@contextmanager
def subscriber(port, ca_file, eventually):
    client = paho.Client(paho.CallbackAPIVersion.VERSION2, "listener", clean_session=False)
    client.username_pw_set("plant", PASSWORD)
    client.tls_set(str(ca_file))
    heard, subscribed = [], []
    client.on_message = lambda client, _, message: heard.append(json.loads(message.payload))
    client.on_subscribe = lambda *answer: subscribed.append(answer)
    client.connect("127.0.0.1", port)
    client.subscribe("cmsdk/alarms", qos=1)
    client.loop_start()
    try:
        eventually(lambda: subscribed)
        yield heard
    finally:
        client.disconnect()
        client.loop_stop()


def test_alarms_wait_out_a_broker_outage_and_keep_their_ids(
    site, broker, pem, eventually, monkeypatch, caplog
):
    monkeypatch.setenv("MQTT_PASSWORD", PASSWORD)
    site.write(
        f'{site.POINT}{site.JSONL}[[sink]]\nkind = "mqtt"\nhost = "127.0.0.1"\n'
        f'port = {broker.port}\nca_file = "ca.pem"\nusername = "plant"\n'
        'password = "${MQTT_PASSWORD}"'
    )
    with broker(), subscriber(broker.port, pem("ca"), eventually):
        pass  # The broker now holds messages for the subscriber.
    site.record("outer_race", 3)
    site.run()
    assert "mqtt sink wait in the history" in caplog.text
    with site.running():
        site.record("healthy", 6)
        eventually(lambda: len(site.notifications()) == 2)
        assert len(site.query("SELECT * FROM outbox WHERE sink LIKE 'mqtt%'")) == 2
        with broker(), subscriber(broker.port, pem("ca"), eventually) as heard:
            eventually(lambda: len(heard) >= 2 and not site.query("SELECT * FROM outbox"))
    assert heard == site.notifications()
    assert PASSWORD not in caplog.text
    assert PASSWORD.encode() not in site.db.read_bytes()


def test_mqtt_delivers_only_to_a_verified_broker_that_accepts(broker, pem):
    good = {"host": "127.0.0.1", "port": broker.port, "ca_file": pem("ca")}
    good |= {"username": "plant", "password": PASSWORD}
    with broker():
        MqttSink(**good).send(NOTE)
        for change, why in [
            ({"password": "wrong"}, "refused the connection"),
            ({"topic": "not/allowed"}, "refused the message: Not authorized"),
            ({"ca_file": pem("stranger")}, "certificate verify failed"),
            ({"ca_file": None}, "certificate verify failed"),
            ({"ca_file": None, "tls": False}, "No connection"),
        ]:
            with pytest.raises(cmsdk.DeliveryError, match=why):
                MqttSink(**good | change).send(NOTE)
    with broker("misnamed"), pytest.raises(cmsdk.DeliveryError, match="mismatch"):
        MqttSink(**good).send(NOTE)


@pytest.mark.parametrize("status", [302, 500])
def test_a_webhook_gets_the_same_notification_again_until_it_accepts(
    site, monkeypatch, caplog, status
):
    monkeypatch.setenv("HOOK_TOKEN", "t0ken-value")
    site.record("outer_race", 3)
    with receiver() as server:
        site.write(
            f'{site.POINT}[[sink]]\nkind = "webhook"\nurl = "{server.url}/private-path"\n'
            'headers = { Authorization = "Bearer ${HOOK_TOKEN}" }'
        )
        server.status = status
        site.run()
        server.status = 204
        site.run()
        site.run()
    *refused, (_, headers, body) = server.requests
    assert {(one[0], one[2]["id"]) for one in refused} == {(status, body["id"])}
    assert (headers["Authorization"], headers["Idempotency-Key"]) == (
        "Bearer t0ken-value",
        body["id"],
    )
    assert f"HTTP {status}" in caplog.text
    assert "private-path" not in caplog.text


def test_a_webhook_verifies_tls_and_does_not_quote_its_address(pem):
    with receiver(pem("server")) as server:
        with pytest.raises(cmsdk.DeliveryError, match="SSLError") as refusal:
            WebhookSink(f"{server.url}/private-path").send(NOTE)
        WebhookSink(server.url, ca_file=pem("ca")).send(NOTE)
    assert "private-path" not in str(refusal.value)
    assert [body for *_, body in server.requests] == [NOTE]


def test_a_corrected_sink_takes_over_what_waited(site):
    site.write(site.POINT + site.JSONL.replace("alarms.jsonl", "recordings"))
    site.record("outer_race", 3)
    site.record("healthy", 6)
    site.run()
    site.write(site.POINT + site.JSONL)
    site.run()
    assert [one["event"] for one in site.notifications()] == ["raised", "cleared"]


def test_without_a_sink_alarms_go_to_the_log(site, cli):
    site.write(site.POINT)
    site.record("outer_race", 3)
    result = cli("run", site.toml, "--once")
    assert "Alarm 1 raised: outer_race at pump/drive-end" in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize("written", [0, 1, 10, -1, None])
def test_json_lines_finish_a_line_that_a_crash_cut_short(tmp_path, written):
    path, line = tmp_path / "alarms.jsonl", json.dumps(NOTE) + "\n"
    path.write_text('{"id": "0"}\n' + line[:written])
    JsonLinesSink(path).send(NOTE)
    assert path.read_text() == '{"id": "0"}\n' + line


@pytest.mark.parametrize(
    ("table", "key"),
    [
        ('kind = "webhook"\nurl = "http://127.0.0.1:port/private"', "url"),
        ('kind = "webhook"\nurl = "http://127.0.0.1"\nheaders = "X-Site: 4"', "headers"),
        ('kind = "webhook"\nurl = "http://127.0.0.1"\nheaders = { X-Site = 4 }', "headers"),
        ('kind = "webhook"\nurl = "http://127.0.0.1"\nheaders = { X = "private\\n" }', "headers"),
        ('kind = "webhook"\nurl = "http://127.0.0.1"\nheaders = { X = "\\u6cf5" }', "headers"),
        ('kind = "mqtt"\nhost = "mqtts://127.0.0.1"', "host"),
        ('kind = "mqtt"\nhost = "127.0.0.1:8883"', "host"),
    ],
)
def test_a_sink_that_could_never_deliver_is_refused_at_the_start(site, table, key):
    site.write(f"{site.POINT}[[sink]]\n{table}")
    with pytest.raises(cmsdk.SettingError, match=rf"sink\[0\]: .*{key} must") as refusal:
        site.run()
    assert "private" not in str(refusal.value).partition("sink[0]")[2]
