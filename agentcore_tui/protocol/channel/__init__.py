"""A program's input and output, carried exactly over a terminal that loses and repeats."""
