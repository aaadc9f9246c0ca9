try:
    from hypothesis import HealthCheck, settings

    from oracle import scaled_range
except ImportError:  # the environment with the oldest NumPy runs only test_basics.py
    pass
else:
    settings.register_profile(
        "seeded",
        derandomize=True,
        database=None,
        deadline=None,
        max_examples=len(scaled_range(100)),
        suppress_health_check=list(HealthCheck),
    )
    settings.load_profile("seeded")
