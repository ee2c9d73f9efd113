"""The apostrophe that keeps a spreadsheet from running a cell as a formula."""

import re

# East Asian spreadsheets take the full-width and small forms of the signs too. Text that already starts with
# apostrophes gets one more, so that it reads back as it was.
_is_formula = re.compile(r"'*(?:\s*[=+\-@＝＋－＠﹦﹢﹣﹫]|[\t\r\n])").match


def guarded(cell: str) -> str:
    return f"'{cell}" if _is_formula(cell) else cell


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _is_formula(cell) else cell
