"""One module for each group of commands. Each imports its heavy work inside the command, to keep start-up short."""
