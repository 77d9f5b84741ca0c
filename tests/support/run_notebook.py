"""Runs the code cells of stats.ipynb in the current directory, and prints the titles of the charts that they draw."""
import json
import sys
import warnings
from pathlib import Path

import matplotlib.pyplot as plt


def render():
    figure = plt.gcf()
    figure.canvas.draw()
    print("drew:", figure.axes[0].get_title(loc="left"))
    plt.close(figure)


warnings.filterwarnings("ignore", "Glyph")
plt.switch_backend("agg")
plt.show = render
sys.path.insert(0, ".")
names = {}
for cell in json.loads(Path("stats.ipynb").read_text(encoding="utf-8"))["cells"]:
    if cell["cell_type"] == "code":
        exec(cell["source"], names)
