"""How the report writes shares, lengths and dates."""

from datetime import date


def percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"


def day(when: date | int) -> str:
    when = date.fromordinal(when) if isinstance(when, int) else when
    return f"{when.day} {when:%b %Y}"


def group_name(key: str, name: str | date) -> str:
    return f"the week of {day(name)}" if isinstance(name, date) else f"{key} {name}"
