# `symlab run` runs these studies. Any setting may be a list, and a rerun computes only what is new.
studies:
  quick:
    description: How many samples does it take to find a feature that the teacher repeats r times?
    p: 4 # the teacher's link is the Hermite polynomial of this degree
    d: [36, 64, 100] # the dimension of an input
    delta: 1/2 # r = d^delta
    seeds: 10
    measures: mine.py:spread
    analyses: [scaling, "mine.py:slowest"]

  ridge: {experiment: "mine.py:ridge", n: [30, 100, 300], penalty: [0.1, 10], seeds: 10}
