"""Collects the licences of everything that went into a bundle."""

import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable
from importlib.metadata import Distribution, distributions
from pathlib import Path

_LICENCE_NAME = re.compile(r"(?!.*\.pyc?$).*(licen[cs]e|copying|notice)", re.IGNORECASE)
_COMMON_LICENCES = Path("/usr/share/common-licenses")


def write_licences(folder: Path, sources: Iterable[str]) -> None:
    """A folder for each package that one of these files came from, and an index of them."""
    unclaimed = {Path(source).resolve() for source in sources}
    lines = [f"Python {sys.version.split()[0]}: PSF-2.0"]
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name in ("stdlib", "data"):
        for text in Path(sysconfig.get_path(name)).glob("LICENSE.txt"):
            _copy(text, folder / "Python" / text.name)
    for package in sorted(distributions(), key=lambda package: package.name.lower()):
        files = {Path(file.locate()).resolve(): file for file in package.files or ()}
        if unclaimed.isdisjoint(files):
            continue
        unclaimed -= files.keys()
        lines.append(f"{package.name} {package.version}: {_terms(package)}")
        for path, file in files.items():
            if _LICENCE_NAME.match(file.name):
                _copy(path, folder / package.name / "_".join(file.parts[1:])[-120:])
    for name in _debian_packages(unclaimed):
        lines.append(f"{name}: see its copyright file")
        _copy(Path("/usr/share/doc", name, "copyright"), folder / name / "copyright")
    if _COMMON_LICENCES.is_dir():
        shutil.copytree(_COMMON_LICENCES, folder / "common")
    notice = Path(__file__).with_name("NOTICE.txt").read_text()
    (folder / "README.txt").write_text(notice + "\n" + "\n".join(lines) + "\n", "utf-8")


def _terms(package: Distribution) -> str:
    facts = package.metadata
    classes = [c.split(" :: ")[-1] for c in facts.get_all("Classifier", []) if "License ::" in c]
    stated = facts.get("License-Expression") or ", ".join(classes) or facts.get("License")
    return (stated or "see its folder").splitlines()[0]


def _debian_packages(files: set[Path]) -> list[str]:
    if not shutil.which("dpkg"):
        return []
    # Debian may list a library under /lib or under /usr/lib.
    patterns = [f"*{str(file).removeprefix('/usr')}" for file in files if ".so" in file.suffixes]
    owners = subprocess.run(["dpkg", "-S", *patterns], capture_output=True, text=True).stdout
    return sorted(set(re.findall(r"^([^:\s]+):", owners, re.MULTILINE)))


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(exist_ok=True)
    shutil.copyfile(source, target)
