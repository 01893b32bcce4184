"""Fill the tables in docs/ from data/results. A table stands between <!-- table NAME ARGS --> and <!-- end -->."""

import re
from pathlib import Path

from gnnbx.reproduction import tables
from gnnbx.storage import write_file

PAGES = sorted((Path(__file__).parent.parent / "docs").glob("*.md"))


def filled(text: str) -> str:
    def markdown(match: re.Match[str]) -> str:
        name, *arguments = match[1].split()
        table = getattr(tables, name)(*arguments).reset_index()
        rows = [list(table.columns), ["---"] * table.shape[1], *table.astype(object).to_numpy().tolist()]
        lines = "".join(f"| {' | '.join(map(str, row))} |\n" for row in rows)
        return f"<!-- table {match[1]} -->\n\n{lines}\n<!-- end -->"

    return re.sub(r"<!-- table (.*?) -->.*?<!-- end -->", markdown, text, flags=re.DOTALL)


if __name__ == "__main__":
    for page in PAGES:
        write_file(page, filled(page.read_text("utf-8")).encode(), overwrite=True)
