import os

try:
    from hypothesis import HealthCheck, settings
except ImportError:  # the environment with the oldest NumPy runs only test_basics.py
    pass
else:
    settings.register_profile(
        "seeded",
        derandomize=True,
        database=None,
        deadline=None,
        max_examples=100 * int(os.environ.get("TEST_SCALE", "1")),
        suppress_health_check=list(HealthCheck),
    )
    settings.load_profile("seeded")
