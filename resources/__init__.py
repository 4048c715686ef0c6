"""Files that ship with Overflight: models, recipes and descriptions of data sets."""

from pathlib import Path

FOLDER = Path(__file__).parent
