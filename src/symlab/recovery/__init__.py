"""The main study: how many samples SGD needs to recover the feature of a cyclic teacher."""
