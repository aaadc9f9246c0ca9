"""The parts of `make gpu-report`."""
