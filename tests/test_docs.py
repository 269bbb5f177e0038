import re
from pathlib import Path

import pytest

from heeler import Reason

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def run_example(page):
    names = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[1], names)
    return names


def test_the_readme_example_drives():
    decision = run_example("README.md")["decision"]
    assert decision.reason == "following"
    assert decision.linear_mps > 0


def test_the_example_controller_is_taken():
    assert type(run_example("docs/api.md")["companion"].controller).__name__ == "Proportional"


def test_every_reason_is_explained():
    page = (ROOT / "docs/safety.md").read_text()
    assert [reason for reason in Reason if f"| `{reason}` | {reason.explanation} |" not in page] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
