"""Installs a wheel in a fresh environment with no compiler on the PATH, and uses it: `python check_wheel.py WHEEL`.

On Linux it also checks the libraries that the wheel needs against its tag, with `readelf`.
"""

import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import venv
import zipfile
from pathlib import Path

COMPILERS = ["cargo", "rustc", "cc", "gcc", "clang", "cl"]
PLATFORMS = {
    "linux": rf"manylinux_2_(\d+)_{platform.machine()}(\.manylinux\w+)?",
    "darwin": rf"macosx_\d+_\d+_{platform.machine()}",
    "win32": "win_amd64",
}
# What every Linux with glibc has. Python's own library is not among them.
SYSTEM_LIBRARY = r"(libc|libm|libdl|librt|libpthread|libgcc_s|ld-linux-[\w-]+)\.so\.\d"
SEARCH = """
import patterdale

index = patterdale.Index.build("index", [{"docno": "d1", "text": "red fish"}, {"docno": "d2", "text": "blue boats"}])
print(*index.search("a boat", "BM25")["docno"])
"""


def require(holds: object, problem: str) -> None:
    if not holds:
        sys.exit(f"error: {problem}")


def check_libraries(wheel: Path, glibc: int, folder: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        module = archive.extract("patterdale/_native.abi3.so", folder)
    listing = subprocess.check_output(["readelf", "--dynamic", "--version-info", "--wide", module], text=True)
    needed = re.findall(r"\(NEEDED\).*\[(.+)\]", listing)
    others = [name for name in needed if not re.fullmatch(SYSTEM_LIBRARY, name)]
    require(not others, f"the module needs {', '.join(others)}, which a user may not have")
    newest = max(map(int, re.findall(r"Name: GLIBC_2\.(\d+)", listing)))
    require(newest <= glibc, f"the module needs glibc 2.{newest}, but the tag promises 2.{glibc}")
    print(f"needs glibc 2.{newest}: {', '.join(needed)}")


def check_use(wheel: Path, folder: Path) -> None:
    venv.create(folder / "venv", with_pip=True, symlinks=os.name != "nt")
    programs = folder / "venv" / ("Scripts" if os.name == "nt" else "bin")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "TERRIER"))}
    environment["PATH"] = str(programs)

    def run(program: str, *arguments: str | Path) -> str:
        command = [programs / program, *arguments]
        outcome = subprocess.run(command, cwd=folder, env=environment, capture_output=True, errors="replace")
        require(outcome.returncode == 0, f"{program} ended with status {outcome.returncode}:\n{outcome.stderr}")
        return outcome.stdout

    run("python", "-m", "pip", "install", "--only-binary", ":all:", wheel)
    found = [name for name in COMPILERS if shutil.which(name, path=environment["PATH"])]
    require(not found, f"the PATH has {', '.join(found)}")
    table = run("patterdale", "quickstart")
    require(re.search(r"BM25 .*0\.3937", table), f"the quickstart gave other figures:\n{table}")
    docnos = run("python", "-c", SEARCH).split()
    require(docnos == ["d2"], f"the search found {docnos}")
    print(f"the quickstart and a search ran with none of {', '.join(COMPILERS)}")


def main(wheel: Path) -> None:
    pattern = rf"patterdale-[^-]+-cp310-abi3-{PLATFORMS[sys.platform]}\.whl"
    tag = re.fullmatch(pattern, wheel.name)
    if tag is None:
        sys.exit(f"error: {wheel.name} is not named as {pattern}")
    with tempfile.TemporaryDirectory() as folder:
        if sys.platform == "linux":
            check_libraries(wheel, int(tag[1]), Path(folder, "unpacked"))
        check_use(wheel, Path(folder))


if __name__ == "__main__":
    require(len(sys.argv) == 2, "give the path of one wheel")
    main(Path(sys.argv[1]).resolve())
