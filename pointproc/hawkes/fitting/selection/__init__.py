"""The choice of the background, the kernel and "no excitation" together, by likelihood less a price, as in BIC."""
