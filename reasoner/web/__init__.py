"""The workbench in a browser. Like the command line, it holds no logic of its own."""
