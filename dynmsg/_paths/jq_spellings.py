"""What to write in the place of jq's spellings, for the error about a path that does not parse."""

from __future__ import annotations

import re

_BEFORE = r"\s*(?P<path>[^|]*?)\s*\|\s*"

# A pattern in the source, and the advice. `path` and `inner` are the pattern's groups.
_ADVICE = (
    (r"\s*del\s*\((?P<inner>.*)\)\s*$", "write: del {inner}"),
    (rf"{_BEFORE}length\b", "write length({path}) in a condition or a row, as in .{{n: length({path})}}"),
    (rf"{_BEFORE}(?:map\()?select\((?P<inner>[^|]*?)\)+\s*(?:\||$)", "write {path}[{inner}]"),
    (r"\s*select\((?P<inner>[^|]*?)\)\s*(?:\||$)", "write .[{inner}]"),
    (rf"{_BEFORE}keys\b", "write {path}[*].{{@key}}"),
    (rf"{_BEFORE}first\b", "write {path}[0]"),
    (rf"{_BEFORE}(?:sort|group_by|unique|reduce|add|min|max)", "there is no sorting or grouping; get --count counts"),
    (r".*\bmap(?:_values)?\(", "for each element, write [*], as in items[*].qty |= @ * 2"),
    (r".*\bgsub\(", "write sub(@, pattern, replacement), which replaces every match"),
    (r".*\bascii_downcase\b", "write lower(@)"),
    (r".*\bascii_upcase\b", "write upper(@)"),
    (r".*\btostring\b", "write text(@)"),
    (r".*\b(?:test|contains|startswith|endswith)\(", 'search with =~, as in [name =~ "^conv"]'),
    (r".*\bhas\(", "a path alone tests whether it is set, as in [customer]"),
    (r".*\snot\s+in\b", "not comes first, as in [not name in [a, b]]"),
    (r".*\s//\s", "for the first that is set, write first(a, b)"),
    (r"\s*(?P<path>\S+?)\s*(?P<sign>[-/])=\s*(?P<inner>.+)", "write {path} |= @ {sign} {inner}"),
    (r"(?P<path>.*\[\].*)", "for every element, write [*]: {path}"),
    (rf"{_BEFORE}(?P<inner>[.{{][^|]*)$", "there are no pipes, so join the steps: {path}{inner}"),
    (r"\s*(?P<inner>(?:length|first|sub|lower|upper|text)\(.*\))\s*$", "compute in a row: .{{value: {inner}}}"),
    (r"[^|]*\|(?!=)", "there are no pipes"),
)
_LONGEST = 500  # Of a source that is searched.


def advice_for(source: str) -> str | None:
    for pattern, advice in _ADVICE if len(source) <= _LONGEST else ():
        if match := re.match(pattern, source):
            parts = {name: text.replace("[]", "[*]") for name, text in match.groupdict().items()}
            if "[{inner}]" in advice and "path" in parts:
                parts["path"] = parts["path"].removesuffix("[*]")
            if parts.get("inner", "").startswith("{"):
                parts["inner"] = f".{parts['inner']}"
            return advice.format(**parts)
    return None
