"""Matching errors by the text that the terminal shows."""

import re
from contextlib import contextmanager

import pytest

from graphssl.errors import InputError, as_flags


@contextmanager
def refused(match):
    """Expect an `InputError` whose message matches once its keywords are written as flags."""
    with pytest.raises(InputError) as caught:
        yield caught
    assert re.search(match, message := as_flags(str(caught.value))), message
