"""Each part of the screen, as a function from the stage to lines."""
