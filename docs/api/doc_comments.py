"""Doxygen's filter for a header. It marks the plain comments as documentation, and turns the
headings between the declarations into groups."""

import re
import sys
from pathlib import Path

COMMENT = re.compile(r"^([^\n]*?)/\* ((?:(?!\*/).)*?)\s*\*/(\n\n)?", re.M | re.S)
HEADING = re.compile(r"-{4} (.*?) -+")


def convert(path: Path) -> str:
    """The whole header is a group, and its first comment describes that."""
    groups = [path.stem]

    def replace(match: re.Match[str]) -> str:
        code, text, blank_line = match[1], match[2], match[3] or ""
        if match.start() == 0:
            return f"/** @defgroup {path.stem} {path.name}\n * {text}\n * @{{ */\n"
        if heading := HEADING.fullmatch(text):
            close = "/** @} */\n" * (len(groups) > 1)
            groups.append(f"{path.stem}_{len(groups)}")
            return f"{close}/** @defgroup {groups[-1]} {heading[1]}\n * @{{ */\n"
        if code.strip():
            return f"{code}/**< {text} */{blank_line}"
        if blank_line:  # it is about what follows as a whole
            return f"/** @}} */\n/** @addtogroup {groups[-1]}\n * {text}\n * @{{ */\n\n"
        return f"{code}/** {text} */"

    source = COMMENT.sub(replace, path.read_text())
    return "/** @file */\n" + source + "/** @} */\n" * min(len(groups), 2)


if __name__ == "__main__":
    sys.stdout.write(convert(Path(sys.argv[1])))
