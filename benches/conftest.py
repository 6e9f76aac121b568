import pytest


def pytest_addoption(parser):
    parser.addoption("--small", action="store_true", help="shrink every input")
    parser.addoption("--seed", type=int, default=0, help="from which the inputs of test_speed.py are drawn")
    parser.addoption("--draws", type=int, default=4, help="inputs for each job of test_speed.py")


@pytest.fixture(scope="session")
def small(request):
    """Whether to shrink the inputs, so that a whole file takes seconds."""
    return request.config.getoption("--small")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """A case that fails its check after it was timed must not pass for a result."""
    try:
        return (yield)
    except Exception:
        if "benchmark" in item.funcargs:
            item.funcargs["benchmark"].extra_info["failed"] = True
        raise
