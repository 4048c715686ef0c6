"""Every timing of docs/performance.md. It needs Linux, xvfb-run and an idle machine.

python tests/benchmarks/run.py DATA WORK_FOLDER PATH/TO/geodeep
"""

import subprocess
import sys
from pathlib import Path

if __name__ == "__main__":
    data, work, geodeep = sys.argv[1:4]
    screen = ["xvfb-run", "--auto-servernum", "-s", "-screen 0 2800x1400x24"]
    for name, before, after in (
        ("peer", [], [geodeep]),
        ("sizes", [], []),
        ("interfaces", screen, []),
        ("window", screen, []),
        ("video", [], []),
        ("analyses", [], ["speed"]),
    ):
        print(f"\n{name}", flush=True)
        subprocess.run(
            [*before, sys.executable, Path(__file__).with_name(f"{name}.py"), data, work, *after], check=True
        )
