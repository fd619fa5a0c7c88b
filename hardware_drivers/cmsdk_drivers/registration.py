"""Registers the sensors and their commands by name, without importing them."""

from cmsdk import hookimpl


@hookimpl
def cmsdk_sensors() -> dict[str, str]:
    return {"simulated-rig": "cmsdk_drivers.rig:SimulatedRig"}
