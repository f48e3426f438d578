"""Small inputs of the kinds that other libraries get wrong, with their exact answers. null is NaN."""

import json
from pathlib import Path

CASES = json.loads(Path(__file__).with_suffix(".json").read_text())
