"""Where the names that a config may use are defined. The library finds its studies here, and never imports them."""

KINDS = {
    "recovery": "symlab.recovery.kind:KIND",
    "landscape": "symlab.studies.landscape.settings:LandscapeStudy",
    "hardness": "symlab.studies.hardness.settings:HardnessStudy",
    "sparse_vector": "symlab.studies.sparse_vector.settings:SparseVectorStudy",
    "weight_space": "symlab.studies.weight_space.settings:WeightSpaceStudy",
    "experiment": "symlab.experiments.users:UserStudy",
}
