from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    """Other projects' predictions and published figures, which lie beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public reference data is not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def published(reference_data):
    """`published(folder)` maps each figure's name to a value that compares within its tolerance."""
    import json

    def read(folder):
        checks = json.loads((reference_data / folder / "expected.json").read_text())["checks"]
        return {c["name"]: pytest.approx(c["value"], abs=max(c.get("tolerance", 0), 1e-9)) for c in checks}

    return read


@pytest.fixture(params=["numpy", "compiled"])
def both_paths(request):
    """Runs a test twice: with every kernel's NumPy twin, and with its compiled loop, whatever the size."""
    from fmeasure.kernels.cutover import forced

    with forced(request.param == "compiled"):
        yield request.param
