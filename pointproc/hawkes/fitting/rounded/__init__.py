"""The default fit of rounded times.

`stochastic_em` fits one model to the ticks, `fit` alternates that with the choice of the model, and `scatter` adds to
the uncertainty what the rounding has hidden.
"""
