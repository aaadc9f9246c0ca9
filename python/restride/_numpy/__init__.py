"""What NumPy's functions, methods and subscripts do to tracers."""
