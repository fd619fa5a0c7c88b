"""SOFIS+ and ALMMo-1 for cmsdk. Every cmsdk command imports this module, so it stays light."""

import cmsdk


@cmsdk.hookimpl
def cmsdk_classifiers() -> dict[str, str]:
    """Saved monitors refer to these names. Each class is imported when it is first used."""
    return {
        "almmo-1": "cmsdk_baselines.almmo:ALMMo1",
        "sofis-plus": "cmsdk_baselines.sofis:SOFISPlus",
    }
