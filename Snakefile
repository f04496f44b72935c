"""generate -> train -> collect -> fit -> plot -> report. `symlab run` calls this, and so can you:

    snakemake --cores 2 [TARGET...] [--configfile FILE] [--config study=figure1 results=DIR]

A Snakefile of your own can `include:` this one, or use it as a `module`.
"""

from snakemake.utils import min_version

min_version("9.27")

IS_MAIN = workflow.main_snakefile == workflow.snakefile


include: "workflow/rules/common.smk"
include: "workflow/rules/generate.smk"
include: "workflow/rules/train.smk"
include: "workflow/rules/analyse.smk"
include: "workflow/rules/plot.smk"
include: "workflow/rules/targets.smk"


if IS_MAIN:

    rule all:
        default_target: True
        localrule: True
        input:
            REPORT,
            # `symlab run` needs no rule for these: a fit swaps its cube's link itself.
            for_each_study(lambda study: [] if LAB.ordered else [stored(f"{study}.zarr"), *LAB.figures(study)]),

    onstart:
        drop_default_rate_limit()

    onsuccess:
        LAB.finish()
