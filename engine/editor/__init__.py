"""`engine label`: a page on this machine for labelling transitions."""
