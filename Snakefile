"""generate -> train -> collect -> fit -> plot -> report. `symlab run` calls this, and so can you:

    snakemake --cores 2 [--configfile FILE] [--config study=figure1 results=DIR]
"""

from snakemake.utils import min_version

min_version("9.27")


include: "workflow/rules/common.smk"
include: "workflow/rules/generate.smk"
include: "workflow/rules/train.smk"
include: "workflow/rules/collect.smk"
include: "workflow/rules/fit.smk"
include: "workflow/rules/plot.smk"
include: "workflow/rules/report.smk"


rule all:
    default_target: True
    localrule: True
    input:
        receipts_up_to("report"),
