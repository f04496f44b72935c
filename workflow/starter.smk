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

        # The group `fit` has no median where a run failed.
        medians = xr.open_zarr(input.cube, group="fit")["median"]
        medians.rename("recovery_samples").to_series().to_csv(output.table)
