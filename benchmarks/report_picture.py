"""Take the manual's picture of a report, down to its first row of effects. It needs Chromium.

Usage: python benchmarks/report_picture.py DIR/report.html
"""

import shutil
import sys
from base64 import b64decode
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parents[1]
WIDTH = 1120

sys.path.insert(0, str(ROOT / "tests"))

from headless import Browser  # noqa: E402

with TemporaryDirectory(ignore_cleanup_errors=True) as profile:
    browser = Browser(shutil.which("chromium") or "chromium-browser", profile)
    browser.open(Path(sys.argv[1]).resolve(), width=WIDTH, height=3_000)
    browser.send("Emulation.setScrollbarsHidden", hidden=True)
    end = browser.evaluate("document.querySelector('figure').getBoundingClientRect().bottom")
    clip = {"x": 0, "y": 0, "width": WIDTH, "height": int(end) - 2, "scale": 1}
    picture = browser.send("Page.captureScreenshot", clip=clip)["data"]
    browser.close()
(ROOT / "docs/images/report.png").write_bytes(b64decode(picture))
