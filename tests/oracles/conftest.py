import shutil

import pytest
import transformers

transformers.logging.disable_progress_bar()


@pytest.fixture
def scratch(tmp_path):
    """Unlike tmp_path, it is not kept: plans and logits are large."""
    yield tmp_path
    shutil.rmtree(tmp_path)


def pytest_terminal_summary(terminalreporter):
    """Prints the figures that the tests measured, whether they passed or not."""
    terminalreporter.section("measured")
    for report in terminalreporter.getreports("passed") + terminalreporter.getreports("failed"):
        if report.user_properties:
            figures = ", ".join(f"{name} {value:.3g}" for name, value in report.user_properties)
            terminalreporter.line(f"{report.head_line}: {figures}")
