"""The core's own classes that a saved monitor may name. The names are part of the format."""

STEPS = {
    "examples": "cmsdk.learning.examples:Examples",
    "familiarity": "cmsdk.learning.familiarity:Familiarity",
    "model": "cmsdk.learning.model:Model",
    "scaling": "cmsdk.learning.scaling:Scaling",
    "screening": "cmsdk.learning.screening:Screening",
    "transfer-model": "cmsdk.learning.transfer:TransferModel",
}
