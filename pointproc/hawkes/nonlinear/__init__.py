"""The Hawkes process with a link function, whose events may inhibit as well as excite.

`routing` leads the methods of `Hawkes` to `answers`. The linear model knows nothing of this package.

A fit runs from `fit` (rounded times) through `choice` (background and kernel) and `problem` (the bank) to `solver`.
"""
