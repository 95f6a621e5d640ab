#!/bin/sh
# Runs a command with the libraries of the Action's own Python, whose path is in INPUT_PYTHON.
# That Python finds libpython by itself only in a hosted runner's tool cache.
export INPUT_LD_LIBRARY_PATH="${LD_LIBRARY_PATH-}" # for the app's commands, which get it back
export LD_LIBRARY_PATH="${INPUT_PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
exec "$@"
