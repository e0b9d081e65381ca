# The command line and the Python package.
