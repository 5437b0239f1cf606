"""The subcommands. They import the library only when they run, to keep `--help` quick."""
