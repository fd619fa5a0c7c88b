"""Evaluate and train a monitor on simulated bearings, then use it on another simulated machine.

python examples/train_and_evaluate.py
"""

import itertools

import cmsdk
from cmsdk_drivers import SimulatedRig

LABELS = ["healthy", "inner_race", "outer_race"]
RESONANCES = [2400, 3300, 4100]  # Each bearing rings in its own way.

signals, labels, specimens = [], [], []
for seed, (label, resonance, rpm) in enumerate(itertools.product(LABELS, RESONANCES, [1500, 1800])):
    signals.append(SimulatedRig(label, rpm=rpm, resonances=resonance, seed=seed).signal())
    labels.append(label)
    specimens.append(f"{label} {resonance}")

evaluation = cmsdk.evaluate(signals, "robust", labels=labels, specimens=specimens)
print(evaluation, end="\n\n")
evaluation.plot().savefig("confusion.png")

cmsdk.Monitor.preset("robust").fit(signals, labels).save("bearings.cmsdk")
monitor = cmsdk.Monitor.load("bearings.cmsdk")
for fault in ("outer_race", "ball"):  # The second was never trained.
    signal = SimulatedRig(fault, bearing="6203", rpm=1000, fs=25_600).signal()
    print(f"Simulated {fault}: {monitor.diagnose(signal)}")
