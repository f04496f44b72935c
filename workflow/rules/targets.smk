"""Targets that stop after a stage, for the chosen studies."""

STAGE_FILES = {
    "generate": lambda study: LAB.receipts(study, "generate"),
    "train": trained,
    "collect": lambda study: [COLLECTED.format(study=study)],
    "fit": lambda study: [stored(f"{study}.zarr")],
    "plot": lambda study: [PLOTTED.format(study=study), stored(f"{study}.zarr")],
}

for stage, files in STAGE_FILES.items():

    rule:
        name: stage
        localrule: True
        input:
            for_each_study(files),
