"""Self-contained HTML reports, and the parts from which to make others.

with drawing() as figure:
    figure.subplots().plot(lams, scores, label=plain(name), **series(0))
    chart = Chart.of(figure, "A caption.")
html = page("A title", "The finding.", [Section("A heading", ["Prose.", table, chart])])
"""
