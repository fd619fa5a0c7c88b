"""Diagnose a simulated bearing with no training data, and write the report.

python examples/diagnose_a_bearing.py
"""

import cmsdk
from cmsdk_drivers import SimulatedRig

samples = SimulatedRig("inner_race", rpm=1772).signal().samples

# The nameplate speed will do: the diagnosis refines it.
signal = cmsdk.Signal(samples, fs=12_000, rpm=1800, bearing="6205", unit="g")
diagnosis = cmsdk.diagnose(signal)
print(diagnosis)
diagnosis.to_html("report.html")
