"""Registers the sensors and their commands by name, without importing them."""

from cmsdk import hookimpl


@hookimpl
def cmsdk_sensors() -> dict[str, str]:
    return {
        "digiducer": "cmsdk_drivers.vendors.digiducer:Digiducer",
        "iqunet": "cmsdk_drivers.vendors.iqunet:IQunet",
        "ni-daqmx": "cmsdk_drivers.vendors.ni:NIDAQ",
        "simulated-rig": "cmsdk_drivers.rig:SimulatedRig",
        "wireless-daq": "cmsdk_drivers.wireless.driver:WirelessDAQ",
    }


@hookimpl
def cmsdk_commands() -> dict[str, str]:
    return {
        "demo": "cmsdk_drivers.demo:command",
        "mock-daq": "cmsdk_drivers.mock.command:command",
    }
