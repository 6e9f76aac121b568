"""The choice of a background.

The intensity at a sample of the events is regressed on terms of time, which make the log background, and on the
excitation that earlier events give at each of many time scales. Terms come and go by their gain in likelihood against
a price, as in BIC. So a term has to explain what no kernel could, and a kernel what no term could.
"""
