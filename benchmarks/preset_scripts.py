"""The trained presets' rivals: features from `feature_scripts`, into scikit-learn's k-NN.

python -m benchmarks.preset_scripts PRESET MODEL.pickle RECORDING.npy
"""

import pickle
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler

from benchmarks import feature_scripts as scripts

FS = 12_000


def efb(samples: np.ndarray) -> np.ndarray:
    rows = _cut(samples, 20 * round(FS * 60 / scripts.RPM))
    marginal = [scripts.emd_package_hht(row, FS)[0] for row in rows]
    return np.column_stack([scripts.kurtosis(rows, FS), *scripts.ses(rows, FS), marginal])


def fe_fbls(samples: np.ndarray) -> np.ndarray:
    rows = _cut(samples, 1024)
    statistics = [column for group in scripts.statistics(rows, FS) for column in group]
    return np.column_stack([*scripts.wpd(rows, FS), *statistics])


FEATURES = {"efb": efb, "fe-fbls": fe_fbls}


def fit(preset: str, recordings: Sequence[np.ndarray], labels: Sequence[str]) -> Pipeline:
    features = [FEATURES[preset](samples) for samples in recordings]
    model = make_pipeline(MinMaxScaler(), KNeighborsClassifier(1, p=1))
    return model.fit(np.concatenate(features), np.repeat(labels, list(map(len, features))))


def diagnose(preset: str, model: Pipeline, samples: np.ndarray) -> str:
    return str(model.classes_[model.predict_proba(FEATURES[preset](samples)).mean(0).argmax()])


def _cut(samples: np.ndarray, length: int) -> np.ndarray:
    return samples[: len(samples) // length * length].reshape(-1, length)


if __name__ == "__main__":
    name, saved, recording = sys.argv[1:]
    print(diagnose(name, pickle.loads(Path(saved).read_bytes()), np.load(recording)))
