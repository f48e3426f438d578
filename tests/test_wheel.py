import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_wheel_works_outside_the_checkout(tmp_path):
    source, installed = tmp_path / "source", tmp_path / "installed"
    for package in ("derive", "numeric"):
        shutil.copytree(ROOT / package, source / package, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "--quiet", "--no-compile", "--target", installed, source], check=True)

    def shipped(folder):
        found = (path for package in ("derive", "numeric") for path in (folder / package).rglob("*"))
        return {path.relative_to(folder) for path in found if path.is_file()}

    assert shipped(installed) == shipped(source) >= {Path("derive/py.typed"), Path("numeric/py.typed")}

    def run(command, *arguments, text=None):
        # -S ignores the editable install, which would otherwise supply anything that the wheel lacks.
        path = os.pathsep.join([str(installed), sysconfig.get_path("purelib"), sysconfig.get_path("platlib")])
        line = [sys.executable, "-S", installed / "bin" / command, *arguments]
        options = {"cwd": tmp_path, "env": {**os.environ, "PYTHONPATH": path}, "input": text, "text": True}
        return subprocess.run(line, stdout=subprocess.PIPE, check=True, **options).stdout

    fit = json.loads(run("numeric", "fit", "-", "--y", "y", "--json", text="x,y\n0,1\n1,3\n2,5\n"))
    assert fit["params"] == [1, 2]
    assert "proved" in run("derive", "check", "cov(x, y) / var(x)", "--is", "slope").lower()
