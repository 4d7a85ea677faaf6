#!/usr/bin/env python3
"""Checks the rules of the workspace's layout that the compiler does not."""

import json
import re
import subprocess
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LIBRARIES = {f"kumiki-{name}" for name in ("agent-connector", "audit", "catalog", "d8-logic", "dimension")}


def output(*command: str) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def package_faults() -> Iterator[str]:
    packages = json.loads(output("cargo", "metadata", "--no-deps", "--format-version", "1"))["packages"]
    for missing in LIBRARIES - {package["name"] for package in packages}:
        yield f"{missing} is not in the workspace"
    for package in packages:
        name = package["name"]
        for dependency in package["dependencies"]:
            if name in LIBRARIES and dependency["name"].startswith("kumiki"):
                yield f"{name} depends on {dependency['name']}"
        if any("bin" in target["kind"] for target in package["targets"]):
            yield f"{name} has a binary"
        if package["publish"] != []:
            for field in ("description", "documentation", "license", "readme", "keywords", "categories", "rust_version"):
                if not package[field]:
                    yield f"{name} has no {field}"


def feature_faults() -> Iterator[str]:
    for feature in ("d8-logic", "dimension", "audit"):
        tree = output("cargo", "tree", "-p", "kumiki", "-e", "normal", "--no-default-features", "--features", feature)
        if " tokio " in tree:
            yield f"kumiki with only `{feature}` compiles tokio"
    if "postgres" in output("cargo", "tree", "-p", "kumiki", "-e", "normal"):
        yield "kumiki compiles the PostgreSQL driver by default"


def manual_faults() -> Iterator[str]:
    compiled = (ROOT / "examples/manual.rs").read_text()
    for name in output("git", "ls-files", "README.md", "docs").splitlines():
        page = ROOT / name
        text = page.read_text()
        if "```rust" in text and f'"../{name}"' not in compiled:
            yield f"the Rust code in {name} is not compiled by examples/manual.rs"
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", text, flags=re.DOTALL)
        for target in re.findall(r"\]\(([^)#:]+)[)#]", prose):
            if not (page.parent / target).exists():
                yield f"{name} links to {target}, which does not exist"


def use_paths(tree: str) -> Iterator[list[str]]:
    """Expands the tree of a `use`, such as `a::{b, c::d}`, to whole paths."""
    stack: list[list[str]] = [[]]
    path: list[str] = []
    for token in re.findall(r"\bas\s+\w+|\w+|[{},*]", tree + ","):
        if token == "{":
            stack.append(stack[-1] + path)
            path = []
        elif token in "},":
            if path:
                yield stack[-1] + path
            path = []
            if token == "}":
                stack.pop()
        elif len(token.split()) == 1:
            path.append(token)


def named_paths(file: Path, src: Path) -> Iterator[list[str]]:
    """Every path in the crate that a file names outside its tests, from the crate's root."""
    module = [part for part in file.relative_to(src).with_suffix("").parts if part not in ("mod", "lib")]
    code = re.split(r"^mod tests \{", re.sub(r"//.*", "", file.read_text()), flags=re.MULTILINE)[0]
    uses = re.findall(r"(?m)^\s*(?:pub\S* )?use ([^;]+);", code)
    inline = re.findall(r"\b(?:crate|super)(?:::\w+)+", re.sub(r"\buse [^;]+;", "", code))
    for path in (path for tree in uses + inline for path in use_paths(tree)):
        if path[0] == "crate":
            yield path[1:]
        else:
            yield module[: len(module) - path.count("super")] + [it for it in path if it not in ("self", "super")]


def layer_faults() -> Iterator[str]:
    for name, layers in tomllib.loads((ROOT / ".ci/layers.toml").read_text()).items():
        folder, src = ROOT / name, ROOT / name.split("/")[0] / "src"
        prefix = list(folder.relative_to(src).parts)
        depth, top = len(prefix), folder / ("mod.rs" if prefix else "lib.rs")
        for index, (part, allowed) in enumerate(layers.items()):
            for later in set(allowed) - set(list(layers)[:index]):
                yield f"{name}: {part} may import {later}, which does not stand above it"
        # A name that the module re-exports counts as the part that it comes from.
        owner = {path[-1]: path[depth] for path in named_paths(top, src) if path[:depth] == prefix}
        for file in sorted(set(folder.rglob("*.rs")) - {top}):
            part = file.relative_to(folder).with_suffix("").parts[0]
            if part not in layers:
                yield f"{name}: {part} is not in .ci/layers.toml"
                continue
            names = {path[depth] for path in named_paths(file, src) if path[:depth] == prefix and path[depth:]}
            imported = {it if it in layers else owner.get(it, it) for it in names} & set(layers)
            for other in sorted(imported - {part, *layers[part]}):
                yield f"{file.relative_to(ROOT)} imports {other}, which {part} may not"


if __name__ == "__main__":
    sys.exit("\n".join([*package_faults(), *feature_faults(), *manual_faults(), *layer_faults()]) or None)
