"""The models of Lukasik's thesis, and of Lukasik, Cohn and Bontcheva (2015)."""
