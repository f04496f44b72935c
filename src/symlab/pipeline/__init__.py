"""From a config to finished results: planning, the jobs that the rules run, and the driver in front.

The rules, with what each has a job for, and its output under the results folder:

- `generate_problems`, for each d and r: teachers and starting weights, in `inputs/`.
- `train_students`, for each link, d, r, procedure and block of seeds: shards, in `runs/`.
- `generate_data` and `run_experiment`: the same, for a companion's data set or experiment and a block of seeds.
- `end_round`, for each round of a study that has them: a mark, after which Snakemake asks for the next runs.
- `collect_cube` and `fit_cube`, for each study: `cubes/<study>/`. `link_cube` then makes `<study>.zarr`.
- `plot_figures`, for each study: `figures/<study>/`. `offer_figure` makes each of its files a target.
- `write_report`: `report.html`.

Snakemake's own triggers miss an edit under `src/` and a deleted shard, so the store decides what is current, in
`currency`. A run is current if its shard is intact, and each check reads the whole shard, whatever its time and size.
Each later stage has a key made of its settings, its inputs' checksums, and a digest of symlab's code without its
comments. A result that was made while that code changed is made again. Every rule has one more input, a file that is
rewritten at each start, and its inputs are `ancient` exactly when its output is current. That turns the store's verdict
into Snakemake's time trigger.

Snakemake wipes a failed job's outputs, so a job that generates or trains declares only a *receipt*, an empty file. Jobs
depend on the config alone, and compute only the shards that they lack. One whose runs all came from elsewhere is left
out.

`symlab run` takes the lock, calls Snakemake in `results/.work`, and shows progress. It calls Snakemake again for each
further round, and while interrupted jobs make headway. `symlab.sweep` does the same with the same jobs, but starts them
itself. Both skip the processes of `generate_problems`, since a training job draws any problem that it lacks. Each
process ends when its parent does.

A job keeps several runs open if they can train side by side, and such runs come in blocks of at least eight seeds. Each
has its own checkpoint and its own failure, and an equal share of the CPU time that they spend together.
"""
