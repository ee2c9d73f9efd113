"""Updates as flat rows, for a spreadsheet or a BI tool."""
