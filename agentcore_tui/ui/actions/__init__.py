"""What the user can do in the app. `table.py` lists it all."""
