from .icp import ICP as ICP
from .mock.daq import MockDAQ as MockDAQ
from .rig import SimulatedRig as SimulatedRig
from .vendors.digiducer import Digiducer as Digiducer
from .vendors.iqunet import IQunet as IQunet
from .vendors.ni import NIDAQ as NIDAQ
from .wireless.driver import WirelessDAQ as WirelessDAQ
