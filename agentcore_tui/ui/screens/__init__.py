"""The main screen, and the dialogs. Import a dialog when it is opened, after the first paint."""
