#!/usr/bin/env python3
"""Writes cases/NAME.yaml, what `kustomize` on PATH builds from cases/NAME.txt. A line `-- path` starts each file."""
import pathlib
import re
import subprocess
import tempfile

for case in sorted(pathlib.Path(__file__).parent.glob("cases/*.txt")):
    with tempfile.TemporaryDirectory() as temporary:
        root = pathlib.Path(temporary, "root")
        parts = re.split(r"^-- (\S+)\n", case.read_text(), flags=re.MULTILINE)[1:]
        for name, text in zip(parts[::2], parts[1::2]):
            root.mkdir(exist_ok=True)
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        built = subprocess.run(["kustomize", "build", root], stdout=subprocess.PIPE, check=True)
        case.with_suffix(".yaml").write_bytes(built.stdout)
