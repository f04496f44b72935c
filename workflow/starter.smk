"""Rules of your own, after symlab's. `snakemake --cores 2` runs both, and yours again whenever a cube changes."""

import symlab


# It sets RESULTS to the results folder.
include: symlab.SNAKEFILE


rule all:
    default_target: True
    input:
        RESULTS + "/report.html",
        "tables/quick.csv",


rule tabulate_medians:
    input:
        cube=RESULTS + "/{study}.zarr",
    output:
        table="tables/{study}.csv",
    run:
        import xarray as xr

        medians = xr.open_zarr(input.cube).recovery_samples.median("seed")
        medians.to_series().to_csv(output.table)
