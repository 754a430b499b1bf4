"""One file for each setting. The colours are Okabe and Ito's, which suit colour-blind readers."""
