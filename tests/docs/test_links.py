"""What the pages point to exists."""

import re
from urllib.parse import urlsplit

import pytest

from pages import FILES, PAGES, ROOT, name_of, read

each_page = pytest.mark.parametrize("page", PAGES, ids=name_of)


def local_links(page):
    for link in map(urlsplit, read(page).links):
        if not link.scheme:
            yield (page.parent / link.path).resolve() if link.path else page, link.fragment


@each_page
def test_links_lead_to_files_and_headings(page):
    for target, anchor in local_links(page):
        assert target.exists()
        assert not anchor or anchor in read(target).anchors, f"{target} has no #{anchor}"


@each_page
def test_source_files_that_are_named_exist(page):
    """A page may leave out the first folders of a path."""
    named = [w for w in read(page).code_words if re.fullmatch(r"[\w/]+/\w+\.(h|cpp|py|txt)", w)]
    assert [w for w in named if not any(str(file).endswith(f"/{w}") for file in FILES)] == []


def test_the_readme_leads_to_every_page():
    reached, waiting = set(), [ROOT / "README.md"]
    while waiting:
        page = waiting.pop()
        reached.add(page)
        waiting += [to for to, _ in local_links(page) if to in PAGES and to not in reached]
    assert set(PAGES) - reached == set()
