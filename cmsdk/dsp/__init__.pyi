from .kernels import kernel as kernel
from .kernels import map_blocks as map_blocks
from .kernels import usable_cores as usable_cores
from .resampling import resample as resample
from .tachometer import order_track as order_track
from .tachometer import pulse_times as pulse_times
