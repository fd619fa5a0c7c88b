"""Reading files: beside the bare library call, alone, before a Monitor and through the command."""

import functools
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import h5py
import nptdms
import numpy as np
import pandas as pd
import pyarrow.parquet
import python_calamine
import pyuff
import scipy.io
import soundfile

import cmsdk
from benchmarks.commands import importing, process
from benchmarks.harness import SIZES, Bench, Job

FS = 48_000
# Where the libraries take minutes to write or read more.
LONGEST = dict.fromkeys(("semicolon.csv", "iso.csv", "aligned.txt", "lvm", "uff"), 480_000)
LONGEST |= {"csv": 2_000_000, "xlsx": 50_000}
BINARY_FORMATS = ("npy", "npz", "mat", "v73.mat", "wav", "tdms", "parquet")

Bare = dict[str, Job]


def run(bench: Bench) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for kind in (*BINARY_FORMATS, *LONGEST):
            for length in sorted({min(one, LONGEST.get(kind, one)) for one in SIZES}):
                _reading(bench, folder / f"recording.{kind}", kind, length)
        for kind in (*BINARY_FORMATS, *LONGEST):
            _command(bench, folder / f"recording.{kind}", kind)
        for kind in ("wav", "tdms", "npy"):
            _one_hour(bench, folder / f"long.{kind}")


def _reading(bench: Bench, path: Path, kind: str, length: int) -> None:
    name = f"read {kind}, {length:,} samples"
    if not bench.wants(name):
        return
    samples = np.random.default_rng(0).normal(0, 0.1, length)
    bare = _write(path, kind, samples)
    ours = functools.partial(cmsdk.read, path, fs=FS if kind == "npy" else None)

    monitor = cmsdk.Monitor.preset("physics", rpm=1800, bearing="6205")
    signal = cmsdk.Signal(samples, FS)

    def diagnosed(read: Job) -> Job:
        return lambda: (read(), monitor.diagnose(signal))

    bench.overhead(name, lambda: ours()[0].samples, bare)
    bench.overhead(
        f"{name}, and Monitor.diagnose",
        lambda: monitor.diagnose(ours()),
        {library: diagnosed(read) for library, read in bare.items()},
    )
    path.unlink()


def _write(path: Path, kind: str, samples: np.ndarray) -> Bare:
    """Write a file, and return the library calls that give its samples as float64."""
    table = pd.DataFrame({"time": np.arange(len(samples)) / FS, "x": samples})
    match kind:
        case "npy":
            np.save(path, samples)
            return {"numpy": lambda: np.load(path)}
        case "npz":
            np.savez(path, x=samples, fs=FS)
            return {"numpy": lambda: dict(np.load(path))}
        case "mat":
            scipy.io.savemat(path, {"x": samples, "fs": FS}, do_compression=True)
            return {"scipy": lambda: scipy.io.loadmat(path)}
        case "v73.mat":
            with h5py.File(path, "w", userblock_size=512) as file:
                file.create_dataset("x", data=samples[None], compression="gzip")
                file["fs"] = [[float(FS)]]
            with path.open("r+b") as header:
                header.write(b"MATLAB 7.3 MAT-file")
            return {"h5py": lambda: _hdf5(path)}
        case "wav":
            soundfile.write(path, samples, FS, "PCM_24")
            return {"soundfile": lambda: soundfile.read(path)}
        case "tdms":
            _write_tdms(path, iter(np.array_split(samples, len(samples) // FS + 1)))
            return {"npTDMS": lambda: nptdms.TdmsFile.read(path)["group"]["x"][:].astype(float)}
        case "parquet":
            table.to_parquet(path)
            return {"pyarrow": lambda: [c.to_numpy() for c in pyarrow.parquet.read_table(path)]}
        case "csv":
            table.to_csv(path, index=False, float_format="%.8f")
            return {
                "numpy": lambda: np.loadtxt(path, delimiter=",", skiprows=1),
                "pandas": lambda: pd.read_csv(path),
            }
        case "semicolon.csv":
            table.to_csv(path, index=False, float_format="%.8f", sep=";", decimal=",")
            return {"pandas": lambda: pd.read_csv(path, sep=";", decimal=",")}
        case "aligned.txt":
            np.savetxt(path, table, "%14.8f")
            return {"numpy": lambda: np.loadtxt(path)}
        case "iso.csv":
            table["time"] = pd.Timestamp("2024-03-25") + pd.to_timedelta(table["time"], "s")
            table.to_csv(path, index=False, float_format="%.8f")
            return {"pandas": lambda: pd.read_csv(path, parse_dates=["time"])}
        case "lvm":
            header = f"LabVIEW Measurement\nChannels\t1\nDelta_X\t{1 / FS}\n***End_of_Header***\n"
            np.savetxt(path, table, "%.8f", "\t", header=f"{header}X_Value\tx", comments="")
            return {"numpy": lambda: np.loadtxt(path, skiprows=5)}
        case "uff":
            _write_uff(path, table)
            return {"pyuff": lambda: pyuff.UFF(str(path)).read_sets()}
    table.to_excel(path, index=False)
    load = python_calamine.CalamineWorkbook.from_path
    return {"calamine": lambda: np.array(load(str(path)).get_sheet_by_index(0).to_python()[1:])}


def _hdf5(path: Path) -> object:
    with h5py.File(path) as file:
        return file["x"][()], file["fs"][()]


def _write_tdms(path: Path, blocks: Iterator[np.ndarray]) -> None:
    with nptdms.TdmsWriter(path) as writer:
        for block in blocks:
            samples = block.astype(np.float32)
            writer.write_segment(
                [nptdms.ChannelObject("group", "x", samples, {"wf_increment": 1 / FS})]
            )


def _write_uff(path: Path, table: pd.DataFrame) -> None:
    points = dict.fromkeys(("rsp_node", "rsp_dir", "ref_node", "ref_dir"), 1)
    record = {"type": 58, "binary": 0, "func_type": 1, "abscissa_spacing": 1, **points}
    record |= {"x": table["time"].to_numpy(), "data": table["x"].to_numpy()}
    record |= {"abscissa_spec_data_type": 17, "ordinate_spec_data_type": 12}
    pyuff.UFF(str(path)).write_sets(record | {"orddenom_spec_data_type": 0}, mode="overwrite")


def _simulated(seconds: int) -> np.ndarray:
    from cmsdk_drivers import SimulatedRig

    rig = SimulatedRig(fault="outer_race", fs=FS, seconds=seconds, rpm=1800, bearing="6205", seed=0)
    samples = next(iter(rig))[0].samples
    return samples / (2 * np.abs(samples).max())


def _diagnose(path: Path) -> list[str]:
    options = ["--fs", str(FS), "--rpm", "1800", "--bearing", "6205", "--json"]
    return [sys.executable, "-m", "cmsdk", "diagnose", str(path), *options]


def _command(bench: Bench, path: Path, kind: str) -> None:
    seconds = min(10, LONGEST.get(kind, 10 * FS) // FS)
    name = f"cmsdk diagnose, {seconds} s of {kind} at 48 kHz"
    if bench.wants(name):
        _write(path, kind, _simulated(seconds))
        bench.overhead(name, process(*_diagnose(path)), importing("scipy.signal"), limit=1.5)


def _one_hour(bench: Bench, path: Path) -> None:
    name = f"cmsdk diagnose, one hour of {path.suffix[1:]} at 48 kHz"
    if not bench.wants(name):
        return
    minute = _simulated(60).astype(np.float32)
    costs = []
    for minutes in (6, 6, 60):  # The first run may have to compile.
        _write_long(path, minute, minutes)
        costs.append(_cost(_diagnose(path)))
        path.unlink()
    (short, _), (long, peak) = costs[1:]
    bench.figure(f"{name}: peak memory", peak / 1e6, " MB", at_most=1000)
    detail = f"{long:.1f} s, and {short:.1f} s for 6 minutes"
    bench.figure(
        f"{name}: time for ten times the length", long / short, "x", at_most=12, detail=detail
    )


def _write_long(path: Path, minute: np.ndarray, minutes: int) -> None:
    if path.suffix == ".tdms":
        _write_tdms(path, (second for _ in range(minutes) for second in np.split(minute, 60)))
    elif path.suffix == ".wav":
        with soundfile.SoundFile(path, "w", FS, 1, "PCM_24") as sound:
            for _ in range(minutes):
                sound.write(minute)
    else:
        with path.open("wb") as file:
            header = {"descr": "<f4", "fortran_order": False, "shape": (len(minute) * minutes,)}
            np.lib.format.write_array_header_1_0(file, header)
            for _ in range(minutes):
                minute.tofile(file)


def _cost(arguments: list[str]) -> tuple[float, int]:
    """The seconds and peak bytes that a command takes to find the simulated fault."""
    # A child's peak starts at its parent's size, so a small process stands in between.
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    begun = time.perf_counter()
    output = subprocess.check_output([sys.executable, "-c", measure, *arguments], text=True)
    elapsed = time.perf_counter() - begun
    record, peak = output.splitlines()
    if json.loads(record)["verdict"] != "outer_race":
        raise RuntimeError(f"The long recording was misjudged: {record}")
    return elapsed, int(peak) * (1 if sys.platform == "darwin" else 1024)
