"""Fixtures for testing against the mock DAQ or a real one. pytest loads them by itself."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from cmsdk_drivers import MockDAQ


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("cmsdk").addoption(
        "--daq",
        metavar="HOST:PORT",
        help="run the tests that use daq_address on this wireless DAQ instead of the mock",
    )


@pytest.fixture
def mock_daq() -> Iterator[Callable[..., MockDAQ]]:
    """Call it with MockDAQ's arguments to get a running mock, which stops after the test."""
    from cmsdk_drivers import MockDAQ

    with ExitStack() as running:

        def start(*args: Any, **options: Any) -> MockDAQ:
            return running.enter_context(MockDAQ(*args, **options))

        yield start


@pytest.fixture
def daq_address(request: pytest.FixtureRequest, mock_daq: Callable[..., MockDAQ]) -> str:
    """The address given with --daq, or else that of a mock on the simulated rig, in real time."""
    return request.config.getoption("--daq") or mock_daq(realtime=True).address
