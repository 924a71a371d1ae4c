from pathlib import Path

ROOT = Path(__file__).parents[1]
FIXTURE_FOLDER = ROOT / "tests" / "fixtures"
