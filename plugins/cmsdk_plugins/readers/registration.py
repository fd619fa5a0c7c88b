"""Registers the built-in readers and the CWRU sensor by name, without importing them."""

from cmsdk import hookimpl

_READERS = {
    "excel": "excel:ExcelReader",
    "lvm": "lvm:LvmReader",
    "matlab": "matlab:MatlabReader",
    "numpy": "numpy_files:NumpyReader",
    "parquet": "parquet:ParquetReader",
    "tdms": "tdms:TdmsReader",
    "text": "text:TextReader",
    "uff": "uff:UffReader",
    "wav": "wav:WavReader",
}


@hookimpl
def cmsdk_readers() -> dict[str, str]:
    return {name: f"cmsdk_plugins.readers.{where}" for name, where in _READERS.items()}


@hookimpl
def cmsdk_sensors() -> dict[str, str]:
    return {"cwru": "cmsdk_plugins.cwru.sensor:CWRU"}
