from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--seed", type=int, default=1, help="the seed of the random fabrics and the pin timing")
    parser.addoption("--sim-table", action="store_true", help="end with the table of tests/sim, and require each suite")
