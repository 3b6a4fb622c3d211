"""`onebit reproduce` in full. Its verdicts replace the table in docs/explanations/reproduction.md."""

import os
import re
from pathlib import Path
from tempfile import TemporaryDirectory

from support import data
from support.measure import at_most, command

PAGE = Path(__file__).resolve().parents[1] / "docs/explanations/reproduction.md"

if __name__ == "__main__":
    print(__doc__)
    with TemporaryDirectory() as folder:
        cold = {"ONEBIT_DATA": str(data.locate(data.LETTER).parent), "NUMBA_CACHE_DIR": f"{folder}/cache"}
        run = command("reproduce", "--out", folder, env=os.environ | cold)
        [verdicts] = (file.read_text(encoding="utf-8").strip() for file in Path(folder).glob("*.md"))
    between = r"(?s)(?<=<!-- verdicts -->).*(?=<!-- /verdicts -->)"
    page = re.sub(between, lambda _: f"\n\n{verdicts}\n\n", PAGE.read_text(encoding="utf-8"))
    PAGE.write_text(page, encoding="utf-8")
    at_most("All studies, compiling included", run.seconds / 60, 10, "min")
