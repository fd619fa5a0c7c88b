from .rig import SimulatedRig as SimulatedRig
