"""Registers the sinks and the folder sensor by name, without importing them."""

from cmsdk import hookimpl


@hookimpl
def cmsdk_sinks() -> dict[str, str]:
    return {
        "jsonl": "cmsdk_plugins.sinks.local:JsonLinesSink",
        "log": "cmsdk_plugins.sinks.local:LogSink",
        "mqtt": "cmsdk_plugins.sinks.mqtt:MqttSink",
        "webhook": "cmsdk_plugins.sinks.webhook:WebhookSink",
    }


@hookimpl
def cmsdk_sensors() -> dict[str, str]:
    return {"folder": "cmsdk_plugins.sinks.folder:Folder"}
