"""Sphinx's settings. The source folder is the checkout, so links work on the site and off it."""

import re

from sphinx.application import Sphinx

project = html_title = "Lanewise"
root_doc = "README"
include_patterns = ["README.md", "CONTRIBUTING.md", "docs/*"]
exclude_patterns = [".*", "build"]
extensions = ["breathe", "myst_parser", "sphinx.ext.autodoc"]
html_theme = "furo"
html_show_copyright = False
default_role = "code"
myst_heading_anchors = 3
smartquotes = False
toc_object_entries_show_parents = "hide"

autodoc_default_options = {"members": True, "undoc-members": True, "member-order": "bysource"}
autodoc_preserve_defaults = True
python_use_unqualified_type_names = True
breathe_projects = {"lanewise": "../build/doxygen/xml"}
breathe_default_project = "lanewise"
breathe_default_members = ("members", "undoc-members")
breathe_show_include = False


def add_sidebar(_: Sphinx, name: str, source: list[str]) -> None:
    """Each row of the README's table of pages becomes a section of the sidebar."""
    if name == root_doc:
        for topic, links in re.findall(r"^\| (.+?) \| (\[.+) \|$", source[0], re.MULTILINE):
            pages = "\n".join(re.findall(r"\]\((.+?)\)", links))
            source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {topic}\n\n{pages}\n```\n"


def hide_constructor(_: Sphinx, kind: str, name: str, *rest: object) -> tuple[str, None] | None:
    """These classes are made by other functions."""
    return ("", None) if name in ("lanewise.Report", "lanewise.Tolerance") else None


def setup(app: Sphinx) -> None:
    app.connect("source-read", add_sidebar)
    app.connect("autodoc-process-signature", hide_constructor)
