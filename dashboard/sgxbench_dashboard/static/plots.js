// Draws each element that has a data-plot or a data-history, in the colours of the page's theme.
"use strict";

const config = {
  responsive: true,
  displayModeBar: false,
  showSendToCloud: false,
};

function draw() {
  const style = getComputedStyle(document.body);
  const grid = style.getPropertyValue("--rule").trim();
  for (const element of document.querySelectorAll("[data-plot], [data-history]")) {
    const { plot, history, shared } = element.dataset;
    const { data, layout } = plot ? JSON.parse(plot) : historyFigure(JSON.parse(history), window.shared ?? JSON.parse(shared));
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

// On a series' plot, a point's customdata is where a click on it leads.
function follow(element) {
  const link = (event) => event.points[0].customdata;
  element.on("plotly_click", (event) => link(event) && location.assign(link(event)));
  element.on("plotly_hover", (event) => element.classList.toggle("on-link", Boolean(link(event))));
  element.on("plotly_unhover", () => element.classList.remove("on-link"));
}

document.querySelectorAll("[data-history]").forEach(follow);
