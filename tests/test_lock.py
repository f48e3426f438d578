import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]


def test_the_lock_pins_every_dependency_to_an_allowed_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    pins = (line.split("==") for line in (ROOT / "requirements.lock").read_text().splitlines())
    locked = {canonicalize_name(name): version for name, version in pins}
    extras = [line for lines in project["optional-dependencies"].values() for line in lines]
    for wanted in map(Requirement, project["dependencies"] + extras):
        if wanted.name != project["name"]:
            assert locked[canonicalize_name(wanted.name)] in wanted.specifier, f"{wanted}: run `make lock`"
