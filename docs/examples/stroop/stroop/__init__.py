"""Name the colour of a word, whatever the word says."""
