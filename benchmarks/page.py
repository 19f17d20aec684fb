"""The size of an agent's page to play, and how soon it answers a move in Chromium.

python -m benchmarks.page [AGENT]    # needs the `dev` extra and chromium
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import agents
from tests.browser import new_page

# Random hops, with the opinion shown. Each is timed from the click until the answer is laid out.
PLAY = """async () => {
  const any = (state) => {
    const squares = document.querySelectorAll(`[data-state=${state}]`);
    return squares[Math.floor(Math.random() * squares.length)];
  };
  const status = document.getElementById("status");
  const times = [];
  while (times.length < 200) {
    if (status.dataset.kind === "outcome") document.getElementById("new-0").click();
    await new Promise(requestAnimationFrame);
    if (!any("target")) any("movable").click();
    const start = performance.now();
    any("target").click();
    while (status.textContent.includes("thinking")) await null;
    document.body.getBoundingClientRect();
    times.push(performance.now() - start);
    await new Promise(requestAnimationFrame);
  }
  return times;
}"""


def main(name: str = "pretrained") -> None:
    with tempfile.TemporaryDirectory() as folder:
        html = Path(folder, "page.html")
        agents.export_page(agents.load(name), html)
        with new_page(html.as_uri(), width=360, height=740) as page:
            page.goto(html.as_uri())
            page.check("#advised")
            ready = page.evaluate("performance.now()")
            times = page.evaluate(PLAY)
        print(f"{name}: {html.stat().st_size / 1e6:.1f} MB, in use after {ready / 1000:.1f} s")
    median, high, longest = np.percentile(times, [50, 95, 100])
    print(f"answers in {median:.0f} ms (median), {high:.0f} ms (95%), {longest:.0f} ms (longest)")


if __name__ == "__main__":
    main(*sys.argv[1:])
