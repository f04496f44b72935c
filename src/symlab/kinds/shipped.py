"""Where the names that a config may use are defined. The library finds its studies here, and never imports them."""

KINDS = {
    "recovery": "symlab.recovery.kind:KIND",
    "landscape": "symlab.studies.landscape.kind:KIND",
    "hardness": "symlab.studies.hardness.kind:KIND",
    "sparse_vector": "symlab.studies.sparse_vector.kind:KIND",
    "weight_space": "symlab.studies.weight_space.kind:KIND",
}
