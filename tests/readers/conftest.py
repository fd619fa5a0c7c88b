import h5py
import nptdms
import numpy as np
import pandas as pd
import pytest
import pyuff
import scipy.io
import soundfile

FS = 12_800


def save_hdf5_mat(path, variables):
    """As MATLAB's `save -v7.3` lays a file out: transposed, with each variable's class."""

    def put(group, name, value):
        if isinstance(value, dict):
            node, kind = group.create_group(name), "struct"
            for key, item in value.items():
                put(node, key, item)
        elif isinstance(value, str):
            codes = np.array([[ord(letter)] for letter in value], np.uint16)
            node, kind = group.create_dataset(name, data=codes), "char"
        else:
            matrix = np.asarray(value, float)
            node, kind = group.create_dataset(name, data=np.atleast_2d(matrix.T)), "double"
        node.attrs["MATLAB_class"] = np.bytes_(kind)

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            put(file, name, value)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file, Platform: GLNXA64".ljust(124) + b"\0\x02IM")


def save_uff(path, columns, binary):
    records = [
        {"type": 58, "binary": binary, "func_type": 1, "abscissa_spacing": 1, "data": samples}
        | {"x": np.arange(len(samples)) / FS, "rsp_node": node, "rsp_dir": 3}
        | {"ref_node": 0, "ref_dir": 0, "abscissa_spec_data_type": 17}
        | {"ordinate_spec_data_type": 12, "orddenom_spec_data_type": 0}
        for node, samples in enumerate(columns, 1)
    ]
    for number, record in enumerate(records):  # pyuff 2.5 mixes up binary sets written together.
        part = path.with_name(f"part{number}.uff")
        pyuff.UFF(str(part)).write_sets(record, mode="add")
        with path.open("ab") as file:
            file.write(part.read_bytes())
        part.unlink()


def save_lvm(path, columns):
    header = (
        "LabVIEW Measurement\t\nSeparator\tTab\nX_Columns\tNo\n***End_of_Header***\t\n\t\n"
        f"Channels\t2\t\t\nSamples\t{len(columns[0])}\t{len(columns[0])}\t\n"
        f"Delta_X\t{1 / FS:.6E}\t{1 / FS:.6E}\t\n***End_of_Header***\nX_Value\tx\ty\tComment\n"
    )
    path.write_text(header + "".join(f"\t{x}\t{y}\n" for x, y in columns.T))


def save(path, columns):
    """Write two channels at FS with the format's own library."""
    x, y = columns
    frame = pd.DataFrame({"time": np.arange(len(x)) / FS, "x": x, "y": y})
    match path.name.partition(".")[2]:
        case "mat":
            scipy.io.savemat(path, {"x": x[:, None], "y": y, "Fs": FS}, do_compression=True)
        case "v73.mat":
            save_hdf5_mat(path, {"x": x, "y": y, "Fs": FS})
        case "npy":
            np.save(path, frame.to_numpy())
        case "fortran.npy":
            np.save(path, np.asfortranarray(frame.to_numpy()).astype(">f8"))
        case "records.npy":
            np.save(path, frame.to_records(index=False))
        case "npz":
            np.savez(path, data=columns, fs=FS)
        case "compressed.npz":
            np.savez_compressed(path, x=x, y=y, sample_rate=FS)
        case "wav" | "rf64.wav":
            soundfile.write(path, columns.T, FS, format="RF64" if "rf64" in path.name else "WAV")
        case "tdms":
            with nptdms.TdmsWriter(path) as writer:
                for block in np.array_split(columns, 4, axis=1):
                    pairs, step = zip("xy", block, strict=True), {"wf_increment": 1 / FS}
                    writer.write_segment([nptdms.ChannelObject("g", *one, step) for one in pairs])
        case "uff" | "binary.uff":
            save_uff(path, columns, binary=int("binary" in path.name))
        case "lvm":
            save_lvm(path, columns)
        case "parquet":
            frame.to_parquet(path)
        case "xlsx":
            frame.to_excel(path, index=False)
        case "csv":
            frame.to_csv(path, index=False)
    return path


@pytest.fixture
def columns():
    """Two channels that every format holds exactly."""
    return np.random.default_rng(0).integers(-500, 500, (2, 6001)) / 1024


@pytest.fixture
def saved(tmp_path, columns):
    return lambda kind: save(tmp_path / f"recording.{kind}", columns)


@pytest.fixture
def save_v73():
    return save_hdf5_mat
