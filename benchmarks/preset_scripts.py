"""The presets' rivals: features from `feature_scripts`, into a threshold or scikit-learn's k-NN.

python -m benchmarks.preset_scripts diagnose PRESET MODEL.pickle RECORDING.npy
python -m benchmarks.preset_scripts train PRESET MODEL.pickle LABEL.npy...
"""

import pickle
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import feature_scripts as scripts
from benchmarks.feature_scripts import FS, RPM

# Each preset's longest segment, and its scripts.
FEATURES = {
    "physics": (20 * FS, [scripts.fault_lines]),
    "robust": (20 * FS, [scripts.robust]),
    "efb": (20 * round(FS * 60 / RPM), [scripts.kurtosis, scripts.ses, scripts.emd_package_hht]),
    "fe-fbls": (1024, [scripts.wpd, scripts.statistics]),
}


def features(preset: str, samples: np.ndarray) -> np.ndarray:
    length, steps = FEATURES[preset]
    rows = scripts.cut(samples, min(length, len(samples)))
    return np.hstack([scripts.table(step, rows) for step in steps])


def fit(preset: str, recordings: Sequence[np.ndarray], labels: Sequence[str]) -> Any:
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import MinMaxScaler

    tables = [features(preset, samples) for samples in recordings]
    model = make_pipeline(MinMaxScaler(), KNeighborsClassifier(1, p=1))
    return model.fit(np.concatenate(tables), np.repeat(labels, list(map(len, tables))))


def diagnose(preset: str, model: Any, samples: np.ndarray) -> str:
    table = features(preset, samples)
    if model is not None:
        return str(model.classes_[model.predict_proba(table).mean(axis=0).argmax()])
    heights = scripts.fault_heights(table.mean(axis=0))
    return list(scripts.BEARING.fault_orders)[heights.argmax()] if heights.max() > 5 else "healthy"


if __name__ == "__main__":
    action, name, saved, *files = sys.argv[1:]
    recordings = [np.load(file) for file in files]
    if action == "train":
        Path(saved).write_bytes(pickle.dumps(fit(name, recordings, files)))
    else:
        print(diagnose(name, pickle.loads(Path(saved).read_bytes()), *recordings))
