"""Progress where there is no terminal."""

import logging
import time

from graphssl.cli import terminal


def test_a_long_step_logs_its_latest_state_until_it_ends(monkeypatch, caplog):
    monkeypatch.setattr(terminal, "SECONDS_PER_LINE", 0.01)
    with caplog.at_level(logging.INFO, "graphssl"), terminal.progress_bar("Fitting") as advance:
        advance(3, 7, "adamic-adar: 40%")
        deadline = time.monotonic() + 30
        while "Fitting 3/7 adamic-adar: 40%" not in caplog.text:
            assert time.monotonic() < deadline
            time.sleep(0.01)
    caplog.clear()
    time.sleep(0.05)
    assert not caplog.text
