"""The full-screen app.

Input changes the `Stage` at once and in order, so a key typed right behind another lands where
the first one led. `scene` turns the stage into lines, and Textual widgets paint them.
"""
