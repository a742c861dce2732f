"""Methods for partners who must signal to each other."""
