"""The ODE engine: the expected change of a run's inner products in one step.

Take an untied student with free weights, and inputs of variance 1. Let delta_j be the loss's derivative in the
pre-activation u_j of weight j, so that one sample has the gradient delta_j x. The pre-activations are normal, and their
covariance is the Gram matrix of the teacher's directions and the student's weights. With the step size eta and a batch
of B samples, one step changes that matrix on average by

    <w_j, w*_i>:  -eta E[delta_j z_i]
    <w_j, w_k>:   -eta E[delta_j u_k + delta_k u_j] + (eta^2 d / B) E[delta_j delta_k]

The engine integrates these changes over the count of steps, together with the mean steps of the readout and the biases.
The last term is SGD's noise, which the flow leaves out. Terms in eta^2 that lack the factor d are dropped. Under a
group, the inner products are kept for each pair of sites, and under a covariance, for each distinct variance. On the
sphere, the part of the change that would alter a weight's length is taken off.

Under the squared or the correlation loss, all means have closed forms if the link and the activation are both
polynomials in one pre-activation, or are both `erf` with up to about 30 units and no bias. For any other pair of
`relu`, `abs`, `tanh`, `erf` and polynomials without a bias, only the terms in eta do. Every other mean is taken by *the
rule*, a fixed set of 8192 quasi-random points. A run fails if two such rules disagree about its first step.
"""
