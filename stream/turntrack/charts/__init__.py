"""The flow chart and the theme, which the wall and the report share."""
