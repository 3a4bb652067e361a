"""The panes: each is a title, a terminal and a card for when it is not connected."""
