"""Lets MkDocs follow the links that leave docs/, so that the same pages read well in the repository.

The Markdown files at the top of the repository become pages. Any other file or folder that a page links to
becomes a page that shows its source.
"""

import os
import re
from pathlib import Path

from mkdocs.structure.files import File

DOCS = Path(__file__).resolve().parent
ROOT = DOCS.parent
TOP_PAGES = {"README.md": "index.md", "CHANGELOG.md": "changelog.md", "CONTRIBUTING.md": "contributing.md"}
ORIGINS = {page: ROOT / name for name, page in TOP_PAGES.items()}
LINK = re.compile(r"(?<=\]\()[^)#:]+(?=[)#])")  # the path of a relative link
LANGUAGES = {
    ".py": "python",
    ".yaml": "yaml",
    ".toml": "toml",
    ".js": "js",
    ".cs": "csharp",
    ".gd": "gdscript",
}


def target_of(link, page):
    return (ORIGINS.get(page, DOCS / page).parent / link).resolve()


def place_in_site(target):
    if target.is_relative_to(DOCS) and target.name != "hooks.py":
        return target.relative_to(DOCS).as_posix()
    name = Path(os.path.relpath(target, ROOT)).as_posix()
    return TOP_PAGES.get(name, f"source/{name}.md")


def source_page(target):
    shown = [target] if target.is_file() else sorted(p for p in target.rglob("*") if p.suffix in LANGUAGES)
    parts = ["---\nsearch: {exclude: true}\n---", f"# `{target.relative_to(ROOT).as_posix()}`"]
    for path in shown:
        parts += [f"## `{path.relative_to(target).as_posix()}`"] * (path != target)
        parts.append(f"````{LANGUAGES.get(path.suffix, 'text')}\n{path.read_text('utf-8')}\n````")
    return "\n\n".join(parts)


def on_files(files, config):
    for page, origin in ORIGINS.items():
        files.append(File.generated(config, page, content=origin.read_text("utf-8")))
    pages = files.documentation_pages()
    targets = {target_of(link, each.src_uri) for each in pages for link in LINK.findall(each.content_string)}
    for target in sorted(filter(Path.exists, targets)):  # MkDocs itself reports the others
        if (place := place_in_site(target)).startswith("source/"):
            files.append(File.generated(config, place, content=source_page(target)))
    return files


def on_page_markdown(markdown, page, config, files):
    here = page.file.src_uri

    def moved(link):
        return Path(os.path.relpath(place_in_site(target_of(link[0], here)), Path(here).parent)).as_posix()

    return markdown if here.startswith("source/") else LINK.sub(moved, markdown)
