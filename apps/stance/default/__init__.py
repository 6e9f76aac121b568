"""The default model: softmax regression on the words, cues and place of a post, calibrated on held-out threads."""
