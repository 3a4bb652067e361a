"""The screen and its history read as text. Nothing here changes either."""
