"""The subcommands, a module for each group. Only the one that is run gets loaded."""
