"""What a browser shows of a report."""

_FAULTS = """
const faults = [], width = document.documentElement.clientWidth;
const shown = (selector, within = document) =>
  Array.from(within.querySelectorAll(selector)).filter(found => found.getBoundingClientRect().width);
for (const details of document.querySelectorAll("details")) details.open = true;
dispatchEvent(new Event("toggle"));  // The browser's own comes too late for this script.
if (document.documentElement.scrollWidth > width) faults.push("the page scrolls sideways");
for (const box of shown("main div, main figure")) {
  const hides = box.scrollWidth > box.clientWidth + 1 || box.scrollHeight > box.clientHeight + 1;
  if (hides) faults.push(`hidden in a box: ${box.textContent.trim().slice(0, 60)}`);
}
for (const svg of shown("svg")) {
  const frame = svg.getBoundingClientRect(), upright = [];
  if (width < 400 && frame.width < 0.9 * width) faults.push(`a chart of ${frame.width} px`);
  for (const text of shown("text", svg)) {
    const box = text.getBoundingClientRect(), {a, b} = text.getScreenCTM(), words = text.textContent;
    const out = [frame.left - box.left, box.right - frame.right, frame.top - box.top, box.bottom - frame.bottom];
    if (Math.max(...out) > 1) faults.push(`clipped: ${words}`);
    if (parseFloat(getComputedStyle(text).fontSize) * Math.hypot(a, b) < 9.5) faults.push(`too small: ${words}`);
    if (Math.abs(b) > 0.01) continue;
    for (const [other, theirs] of upright) {
      const across = Math.min(box.right, other.right) - Math.max(box.left, other.left);
      const down = Math.min(box.bottom, other.bottom) - Math.max(box.top, other.top);
      if (across > 1 && down > 4) faults.push(`overlapping: ${words} and ${theirs}`);
    }
    upright.push([box, words]);
  }
}
return faults;
"""


def faults(browser):
    """Whatever is cut off, hidden in a scrolling box, written over or too small, with every fold open."""
    return browser.execute_script(_FAULTS)


def texts_of(browser, selector):
    return browser.execute_script(
        "return Array.from(document.querySelectorAll(arguments[0]), found => found.textContent)", selector
    )


def visible_texts(browser, selector):
    found = "Array.from(document.querySelectorAll(arguments[0])).filter(one => one.getBoundingClientRect().width)"
    return browser.execute_script(f"return {found}.map(one => one.textContent)", selector)


def table_under(browser, heading):
    return browser.find_element("xpath", f"//h3[.='{heading}']/following::table")


def label_table(browser):
    return table_under(browser, "Every label")


def rows_of(browser, table):
    script = "return Array.from(arguments[0].tBodies[0].rows, row => Array.from(row.cells, cell => cell.textContent))"
    return browser.execute_script(script, table)
