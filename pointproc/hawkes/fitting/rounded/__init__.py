"""The default fit of rounded times.

`stochastic_em` fits one model to the ticks, and `scatter` adds to its uncertainty what the rounding has hidden.
`augmentation` does both for thin networks. `fit` alternates them with the choice of the model.
"""
