"""A report other than a run's, such as a bisection's, and the step from its markdown to each format."""

from collections.abc import Sequence
from dataclasses import dataclass

from . import data, html, spreadsheet, terminal
from .charts import Chart


@dataclass(frozen=True)
class Report:
    title: str
    markdown: str
    fields: data.Fields
    table: Sequence[Sequence[object]]  # with its header
    for_terminal: str = ""  # in place of the markdown
    charts: Sequence[Chart] = ()

    def render(self, output_format: str) -> str:
        if output_format == "json":
            return data.as_json(self.fields)
        if output_format == "csv":
            return spreadsheet.as_csv(self.table)
        if output_format == "html":
            return html.page(self.title, self.markdown, self.charts)
        if output_format == "term":
            return "".join(f"{line}\n" for line in terminal.draw(self.for_terminal or self.markdown))
        return self.markdown
