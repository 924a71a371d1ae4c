"""Resuming changes the settings in `config.yaml`, and nothing that a user wrote around them."""

import pytest
import yaml

from graphssl.config.editing import with_settings
from graphssl.config.fields import to_yaml

EDITED = """# For the paper.
data: 'run #2.csv'   # Not a comment before this.
epochs: 3  # Enough?
methods:
- dgi  # The best so far.
- bgrl
# About the budgets.
budgets: [20, 60]
memory:
"""
COMMENTS = ["# For the paper.", "# Not a comment", "# Enough?", "# The best so far.", "# About the budgets."]


def test_a_file_with_the_same_settings_stays_as_it_is():
    assert with_settings(EDITED.encode(), to_yaml(yaml.safe_load(EDITED))) == EDITED.encode()


@pytest.mark.parametrize("line_break", ["\n", "\r\n"], ids=["unix", "windows"])
def test_only_the_changed_value_differs(line_break):
    original = EDITED.replace("\n", line_break).encode()
    found = with_settings(original, to_yaml(yaml.safe_load(EDITED) | {"epochs": 200}))
    assert found == original.replace(b"epochs: 3", b"epochs: 200")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "changes",
    [{"methods": ["context"]}, {"budgets": [6]}, {"memory": 2.0}, {"seeds": 5, "data": "größer.csv"}],
    ids=["block list", "flow list", "blank value", "new setting"],
)
def test_every_comment_stays(changes, encoding):
    settings = yaml.safe_load(EDITED) | changes
    found = with_settings(EDITED.encode(encoding), to_yaml(settings)).decode()
    assert yaml.safe_load(found) == settings
    assert [found.count(comment) for comment in COMMENTS] == [1] * len(COMMENTS)
    assert "# About the budgets.\nbudgets:" in found


@pytest.mark.parametrize(
    "original",
    ["{epochs: 3, patience: 3, old: 1}  # Mine.", "epochs: &most 3  # Mine.\npatience: *most\nold: 1\n"],
    ids=["braces", "anchor"],
)
def test_other_styles_of_yaml_keep_their_comments(original):
    settings = {"epochs": 9, "patience": 3, "seed": 1}
    found = with_settings(original.encode(), to_yaml(settings))
    assert yaml.safe_load(found) == settings
    assert b"# Mine." in found
