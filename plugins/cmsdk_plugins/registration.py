"""Registers the built-in plugins by name, without importing them."""

from cmsdk import hookimpl


def _builtin(references: dict[str, str]) -> dict[str, str]:
    return {name: f"cmsdk_plugins.{reference}" for name, reference in references.items()}


@hookimpl
def cmsdk_feature_extractors() -> dict[str, str]:
    return _builtin(
        {
            "fault-lines": "physics.extractor:FaultLines",
            "hht": "extractors.hht:HHT",
            "kurtosis": "extractors.kurtosis:Kurtosis",
            "robust": "robust.extractor:Robust",
            "ses": "extractors.ses:SES",
            "time-frequency-stats": "extractors.statistics:TimeFrequencyStats",
            "wpd": "extractors.wpd:WPD",
        }
    )


@hookimpl
def cmsdk_classifiers() -> dict[str, str]:
    return _builtin(
        {
            "bls": "classifiers.estimators:BLS",
            "efb": "classifiers.estimators:EFB",
            "fbls": "classifiers.estimators:FBLS",
            "physics-rules": "physics.rules:PhysicsRules",
            "sofbis": "classifiers.estimators:SOFBIS",
        }
    )


@hookimpl
def cmsdk_predictors() -> dict[str, str]:
    return _builtin(
        {
            "bls": "classifiers.bls:BroadNetwork",
            "efb": "classifiers.efb:EvolvingBelief",
            "fbls": "classifiers.fbls:FuzzyBroadNetwork",
            "sofbis": "classifiers.sofbis:SelfOrganizingBelief",
        }
    )


@hookimpl
def cmsdk_sensors() -> dict[str, str]:
    return _builtin({"cwru": "cwru.sensor:CWRU", "folder": "folder.sensor:Folder"})


@hookimpl
def cmsdk_readers() -> dict[str, str]:
    return _builtin(
        {
            "excel": "readers.excel:ExcelReader",
            "lvm": "readers.lvm:LvmReader",
            "matlab": "readers.matlab:MatlabReader",
            "numpy": "readers.numpy_files:NumpyReader",
            "parquet": "readers.parquet:ParquetReader",
            "tdms": "readers.tdms:TdmsReader",
            "text": "readers.text:TextReader",
            "uff": "readers.uff:UffReader",
            "wav": "readers.wav:WavReader",
        }
    )


@hookimpl
def cmsdk_sinks() -> dict[str, str]:
    return _builtin(
        {
            "jsonl": "sinks.local:JsonLinesSink",
            "log": "sinks.local:LogSink",
            "mqtt": "sinks.mqtt:MqttSink",
            "webhook": "sinks.webhook:WebhookSink",
        }
    )


@hookimpl
def cmsdk_presets() -> dict[str, str]:
    return _builtin(
        {
            "efb": "presets:efb",
            "fe-fbls": "presets:fe_fbls",
            "physics": "presets:physics",
            "robust": "presets:robust",
        }
    )
