"""The Markdown that gpu-check writes. Every change is saved, in case the run is cut off."""

from dataclasses import dataclass, field
from pathlib import Path


def write_whole(path: Path, text: str) -> None:
    partial = path.with_name(path.name + ".partial")
    partial.write_text(text)
    partial.replace(path)


def cell(text: str) -> str:
    return " ".join(text.split()).replace("|", r"\|")


def code_block(text: str) -> str:
    return "\n".join(f"    {line}".rstrip() for line in text.strip("\n").splitlines())


@dataclass
class Section:
    title: str
    columns: tuple[str, ...]
    rows: list[tuple[str, ...]] = field(default_factory=list)
    paragraphs: list[str] = field(default_factory=list)

    def markdown(self) -> str:
        rule = ("---",) * len(self.columns)
        lines = (f"| {' | '.join(map(cell, row))} |" for row in [self.columns, rule, *self.rows])
        table = ["\n".join(lines)] if self.rows else []
        return "\n\n".join([f"## {self.title}", *table, *self.paragraphs]) + "\n\n"


class Report:
    """Adds to what earlier runs wrote to the same file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.earlier = path.read_text() if path.exists() else ""
        self.sections: list[Section] = []
        self.failures = Section("Failures", ())

    def section(self, title: str, *columns: str) -> Section:
        self.sections.append(Section(title, columns))
        return self.sections[-1]

    def add_row(self, section: Section, *cells: str) -> None:
        section.rows.append(cells)
        self.save()

    def add_paragraph(self, section: Section, text: str) -> None:
        if text not in section.paragraphs:
            section.paragraphs.append(text)
        self.save()

    def fail(self, work: str, reason: str) -> None:
        self.add_paragraph(self.failures, f"{work}:\n\n{code_block(reason)}")

    def markdown(self) -> str:
        sections = [*self.sections, self.failures]
        return "".join(each.markdown() for each in sections if each.rows or each.paragraphs)

    def save(self) -> None:
        write_whole(self.path, self.earlier + self.markdown())
