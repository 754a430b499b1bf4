// Draws each element that has a data-plot, in the colours of the page's theme.
"use strict";

const config = {
  responsive: true,
  displayModeBar: false,
  showSendToCloud: false,
};

function draw() {
  const style = getComputedStyle(document.body);
  const grid = style.getPropertyValue("--rule").trim();
  for (const element of document.querySelectorAll("[data-plot]")) {
    const { data, layout } = JSON.parse(element.dataset.plot);
    layout.font = { color: style.color, family: style.fontFamily, size: 12 };
    layout.paper_bgcolor = layout.plot_bgcolor = "rgba(0,0,0,0)";
    layout.yaxis.gridcolor = layout.xaxis.linecolor = grid;
    for (const trace of data) {
      if (trace.error_y) trace.error_y.color ??= style.color;
    }
    Plotly.react(element, data, layout, config);
  }
}

draw();
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
