"""Reading the HTML page, as a file and in a browser."""
import html
import json
import os
import re
import shutil
import subprocess
from urllib.parse import unquote

import pytest

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser")
DATA = r'<script type="application/json">(.*?)</script>'


def require(is_present, what):
    """Skips a test that needs a heavy package, except under `make test-browser`, which installs them."""
    if not is_present:
        (pytest.fail if os.environ.get("CLUSTERAN_NO_SKIP") else pytest.skip)(f"needs {what}: run make test-browser")


class Page:
    def __init__(self, result, name="cluster_analysis.html"):
        self.path = result.directory / name
        self.text = self.path.read_text(encoding="utf-8")
        self.sections = re.findall(r'<section id="(.*?)">', self.text)
        plots = map(json.loads, re.findall(r"</h3>\s*" + DATA, self.text))
        self.plots = {plot["title"]: plot for plot in plots}
        self.tables = {html.unescape(name): json.loads(data)
                       for name, data in re.findall(r"<summary><b>(.*?)</b>.*?" + DATA, self.text, re.DOTALL)}

    def evaluate(self, script):
        """Runs a function's body in the loaded page, and returns its result. Any script error fails the test."""
        require(BROWSER, "Chromium")
        probed = self.path.with_name("probed.html")
        watch = "<script>const errors = []; addEventListener('error', (e) => errors.push(e.message));</script>"
        probe = ("<script>let result = null; try { result = (() => {" + script + "})(); }"
                 "catch (e) { errors.push(e.stack); }"
                 "document.body.replaceChildren(encodeURIComponent(JSON.stringify({result, errors})));</script>")
        probed.write_text(self.text.replace("<body>", "<body>" + watch).replace("</body>", probe + "</body>"),
                          encoding="utf-8")
        dom = subprocess.run(
            [BROWSER, "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking",
             "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND", "--window-size=1280,900",
             f"--user-data-dir={probed.parent / 'browser'}", "--dump-dom", probed.as_uri()],
            capture_output=True, text=True, timeout=240, check=True).stdout
        answer = json.loads(unquote(re.search(r"<body>(\S*)", dom).group(1).partition("<")[0]))
        assert answer["errors"] == []
        return answer["result"]


def cells(plot):
    """{(series, x): value} by their labels."""
    return {(plot["series"]["labels"][series], plot["x"]["labels"][x]): value for x, series, value in plot["marks"]}
