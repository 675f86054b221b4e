"""Time the explore notebook in JupyterLab, from a key press on a slider to the new picture in the page.

python benchmarks/explore_latency.py [DATA]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from widgets.lab import PANELS, explorer

STEP = """panel => new Promise(done => {
    const start = performance.now();
    const watcher = new MutationObserver(() => {
        watcher.disconnect();
        requestAnimationFrame(() => done(performance.now() - start));
    });
    watcher.observe(panel.querySelector(".widget-html-content"), {childList: true});
    const press = new KeyboardEvent("keydown", {key: "ArrowRight", bubbles: true});
    panel.querySelector(".noUi-handle").dispatchEvent(press);
})"""


def main():
    data = str(Path(sys.argv[1]).absolute()) if sys.argv[1:] else ""
    with tempfile.TemporaryDirectory() as folder, explorer(Path(folder), data=data) as page:
        print(f"Milliseconds a step, on {Path(data).name or 'simulated palms'}")
        for name in PANELS:
            panel = page.locator(f".palmlib-{name}")
            panel.scroll_into_view_if_needed()
            page.wait_for_timeout(1000)
            times = [panel.evaluate(STEP) for _ in range(10)]
            print(f"{name:15} median {np.median(times):4.0f}, longest {max(times):4.0f}")


if __name__ == "__main__":
    main()
