"""Builds the manual as a site in build/manual. Any warning, such as a broken link or anchor, fails it.

The pages are plain Markdown. What only the site needs is added to a copy: the generated reference, and a
sidebar made from the tables of docs/index.md.
"""

import os
import re
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from manual_reference import filled
from sphinx.cmd.build import build_main

import onebit

ROOT = Path(__file__).resolve().parents[1]
DOCS, SITE = ROOT / "docs", ROOT / "build" / "manual"
LINK = re.compile(r"(?<=\]\()(?!https?:)[^)#\s]+")
SOURCE_PATH = re.compile(r"docs/([\w/-]+\.md)")
CONFIGURATION = {
    "project": "onebit",
    "html_title": f"onebit {onebit.__version__}",
    "extensions": ["myst_parser"],
    "myst_enable_extensions": ["colon_fence"],
    "myst_heading_anchors": 3,
    "nitpicky": True,
    "smartquotes": False,  # They would turn the -- of an option into a dash.
    "toc_object_entries_show_parents": "hide",
    "html_theme": "furo",
    "html_static_path": ["static"],
    "html_css_files": ["manual.css"],
    "html_show_copyright": False,
    "html_copy_source": False,
}
STYLE = """
@media (min-width: 92em) { .content { width: 56em; } }
table.docutils { width: 100%; font-size: 0.9em; }
table.docutils th { text-align: left; }
table.docutils td { vertical-align: top; }
[id^="onebit-"] td:first-child { white-space: nowrap; }
.highlight-text .highlight { background: none; border-left: 3px solid var(--color-background-border); }
"""


def place(file: Path) -> Path:
    """Where a file of the repository goes in the site, whose root is docs."""
    return file.relative_to(DOCS if file.is_relative_to(DOCS) else ROOT)


def staged(page: Path) -> str:
    def link(target: Path) -> str:
        return os.path.relpath(place(target.resolve()), place(page).parent)

    text = LINK.sub(lambda path: link(page.parent / path[0]), page.read_text("utf-8"))
    if (whole := filled(text)) != text:  # Docstrings name pages by their paths.
        return SOURCE_PATH.sub(lambda path: f"[]({link(DOCS / path[1])})", whole)
    return text + sidebar(text) if page == DOCS / "index.md" else text


def sidebar(index: str) -> str:
    trees = []
    for section in index.split("\n## ")[1:]:
        if pages := re.findall(r"^\| \[(.+?)\]\((.+?)\.md\)", section, re.MULTILINE):
            entries = "\n".join(f"{title} <{path}>" for title, path in pages)
            trees.append(
                f"\n```{{toctree}}\n:hidden:\n:caption: {section.splitlines()[0]}\n\n{entries}\n```\n"
            )
    return "".join(trees)


def build(site: Path) -> int:
    with TemporaryDirectory() as folder:
        source = Path(folder, "source")
        shutil.copytree(DOCS, source)
        shutil.copytree(ROOT / "examples", source / "examples", ignore=shutil.ignore_patterns("*.md"))
        for page in *DOCS.rglob("*.md"), ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md":
            (source / place(page)).write_text(staged(page), "utf-8")
        (source / "conf.py").write_text(
            "".join(f"{key} = {value!r}\n" for key, value in CONFIGURATION.items())
        )
        (source / "static").mkdir()
        (source / "static" / "manual.css").write_text(STYLE)
        shutil.rmtree(site, ignore_errors=True)
        options = "--quiet", "--fail-on-warning", "--doctree-dir", str(Path(folder, "doctrees"))
        return build_main([*options, str(source), str(site)])


if __name__ == "__main__":
    if status := build(SITE):
        sys.exit(status)
    print(f"Open {os.path.relpath(SITE / 'index.html')}")
