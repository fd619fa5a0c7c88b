"""How well a monitor does on labelled recordings that it was not trained on."""

SPLITS = ("bearing", "recording", "load", "set", "chronological", "random", "none")
