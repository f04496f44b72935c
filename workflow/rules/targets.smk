"""Targets that stop after a stage, for the chosen studies."""


rule generate:
    localrule: True
    input:
        for_each_study(lambda study: LAB.receipts(study, "generate")),


rule train:
    localrule: True
    input:
        for_each_study(lambda study: LAB.receipts(study, "train")),


rule collect:
    localrule: True
    input:
        for_each_study(lambda study: [COLLECTED.format(study=study)]),


rule fit:
    localrule: True
    input:
        for_each_study(lambda study: [stored(f"{study}.zarr")]),


rule plot:
    localrule: True
    input:
        for_each_study(lambda study: [PLOTTED.format(study=study), stored(f"{study}.zarr")]),
