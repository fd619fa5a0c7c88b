"""Watch a bearing through the wireless DAQ while a simulated fault grows and a cable breaks.

For real hardware, drop the mock and give WirelessDAQ the device's address.
"""

from cmsdk import Monitor
from cmsdk_drivers import ICP, MockDAQ, SimulatedRig, WirelessDAQ

rig = SimulatedRig("inner_race", severity=(0, 0.5), captures=5, fs=20_480, tach=True)

with MockDAQ(rig) as daq:
    daq.inject("lost", after=200)  # A frame is 50 ms, so this falls in the third capture.
    daq.inject("open", after=321)
    sensor = WirelessDAQ(
        daq.address,
        channels={"drive-end": ICP.model("603C01")},
        tach=True,  # Gives the speed, and with it the sample rate.
        seconds=4,
        captures=5,
    )
    for diagnosis in Monitor.preset("physics", sensor=sensor, bearing="6205").run():
        print(diagnosis, end="\n\n")
