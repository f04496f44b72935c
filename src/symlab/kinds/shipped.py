"""Where the names that a config may use are defined. The library finds its studies here, and never imports them."""

KINDS = {
    "recovery": "symlab.recovery.kind:KIND",
    "landscape": "symlab.studies.landscape.settings:LandscapeStudy",
    "hardness": "symlab.studies.hardness.settings:HardnessStudy",
    "sparse_vector": "symlab.studies.sparse_vector.settings:SparseVectorStudy",
    "weight_space": "symlab.studies.weight_space.settings:WeightSpaceStudy",
    "experiment": "symlab.experiments.users:UserStudy",
}

ANALYSES = {
    name: f"symlab.studies.{module}:{name}"
    for module, names in [
        ("paper.scaling", "scaling"),
        ("beyond.learning", "learning"),
        ("paper.rates", "best_rate"),
        ("paper.control", "control_variate"),
        ("paper.powers", "powers published"),
        ("paper.paths", "identity race phases"),
        ("paper.quadratic", "quadratic"),
        ("paper.powers", "rank"),
        ("paper.rates", "tuned_rate"),
        ("paper.settled", "settled"),
        ("paper.coverage", "coverage"),
        ("paper.escape", "escape"),
        ("paper.selection", "selection starts"),
        ("frontier.leaps", "leap_error local_slope"),
        ("frontier.open_questions", "high_rank partial squared strong two_notions"),
        ("beyond.traps", "traps"),
        ("beyond.gains", "groups factor reuse"),
        ("beyond.self_overlaps", "self_overlaps"),
        ("beyond.errors", "wrong_symmetry invariance"),
    ]
    for name in names.split()
}
"""The analyses of a recovery study, in the order in which they run."""

COMPARISONS = {"groups", "factor", "reuse", "wrong_symmetry", "invariance"}
"""The analyses that compare students outside the paper's model. With them, `rate` is `best` unless it is given."""
