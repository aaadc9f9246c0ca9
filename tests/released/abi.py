"""The two parts of tests/run-released that read abidw's descriptions."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

# The macros that are not plain integers, and what must stay the same about each. The values of
# those that end in _INIT are compared field by field.
USES = {
    "RST_API": [],
    "RST_VERSION": [],
    "RST_DIMS": ["RST_DIMS(5, 7).count", "RST_DIMS(5, 7).values[1]"],
    "RST_NO_DIMS": ["RST_NO_DIMS.count"],
    "RST_OPAQUE": ["RST_OPAQUE(3, 5)", "RST_OPAQUE(4294967295, 65535)"],
    "RST_SWAPPED": ["RST_SWAPPED(RST_INT32)"],
}


def public_structs(corpus: Element) -> Iterator[Element]:
    for struct in corpus.iter("class-decl"):
        if struct.attrib["name"].startswith("rst_") and struct.find("data-member") is not None:
            yield struct


def fields(struct: Element) -> list[str]:
    return [field.attrib["name"] for field in struct.findall("data-member/var-decl")]


def trim(released: str, today: str) -> Iterator[str]:
    """Today's description, less the fields appended to structs that start with their own size.

    A suppression for abidiff would also hide every other change to those structs.
    """
    sizes = {
        struct.attrib["name"]: int(struct.attrib["size-in-bits"])
        for struct in public_structs(ElementTree.parse(released).getroot())
        if fields(struct)[0] == "size"
    }
    corpus = ElementTree.parse(today).getroot()
    described = {struct.attrib["name"] for struct in public_structs(corpus)}
    if missing := sizes.keys() - described:  # abidiff takes a missing definition for an equal one
        raise SystemExit(f"{today} does not describe {', '.join(sorted(missing))}")
    for struct in public_structs(corpus):
        size = sizes.get(struct.attrib["name"])
        if size is not None and int(struct.attrib["size-in-bits"]) > size:
            struct.set("size-in-bits", str(size))
            for member in struct.findall("data-member"):
                if int(member.attrib["layout-offset-in-bits"]) >= size:
                    struct.remove(member)
    yield ElementTree.tostring(corpus, encoding="unicode")


def values(folder: str) -> Iterator[str]:
    """A C program that prints each released constant, and the offset of each released field."""
    headers = sorted(Path(folder).glob("include/*.h"))
    text = "".join(header.read_text() for header in headers)
    macros = re.findall(r"^#define (RST_\w*[^_\W])\b", text, re.MULTILINE)
    structs = {
        struct.attrib["name"]: fields(struct)
        for path in sorted(Path(folder).glob("*.abi"))
        for struct in public_structs(ElementTree.parse(path).getroot())
    }
    expressions = []
    for body in re.findall(r"\benum \w* ?\{(.*?)\}", text, re.DOTALL):
        expressions += re.findall(r"^\s*(RST_\w+)\s*[=,]", body, re.MULTILINE)
    for struct, names in structs.items():
        expressions += [f"offsetof({struct}, {name})" for name in names]

    yield "#include <stdio.h>"
    yield from (f"#include <{header.name}>" for header in headers)
    for macro in dict.fromkeys(macros):
        yield f"#ifndef {macro}\n#error {macro} is gone\n#endif"
        if macro.endswith("_INIT"):
            struct = macro.removesuffix("_INIT").lower()
            expressions.append(f"(({struct}){macro}).size == sizeof({struct})")
            expressions += [f"(({struct}){macro}).{name}" for name in structs[struct][1:]]
        else:
            expressions += USES.get(macro, [macro])
    yield "int main(void) {"
    yield from (f'    printf("{e}: %jd\\n", (intmax_t)({e}));' for e in expressions)
    yield "}"


if __name__ == "__main__":
    print(*{"trim": trim, "values": values}[sys.argv[1]](*sys.argv[2:]), sep="\n")
