try:
    from hypothesis import HealthCheck, settings
except ImportError:  # the environment with the oldest NumPy runs only test_basics.py
    pass
else:
    from oracle import scaled_range

    settings.register_profile(
        "seeded",
        derandomize=True,
        database=None,
        deadline=None,
        max_examples=len(scaled_range(100)),
        suppress_health_check=list(HealthCheck),
    )
    settings.load_profile("seeded")
