// Makes the traces of a series' runs. plotting/_history_data.py says what it is given.
"use strict";

const MOST_ERROR_BARS = 20;

function pointsOf(series, runs, scale) {
  const bytes = Uint8Array.from(atob(series.values), (each) => each.charCodeAt(0));
  const view = new DataView(bytes.buffer);
  const value = (at) => Number((view.getFloat32(4 * at, true) * (series.top / scale)).toPrecision(6));
  return runs.flatMap((run, place) => {
    const [median, least, most] = [0, 1, 2].map((column) => value(3 * place + column));
    if (!run || Number.isNaN(median)) return [];
    const [time, kind, link, label] = run;
    return [{ time, kind, link, label, median, least, most }];
  });
}

// The first line is the page's own series, and only that shows the spread of its samples.
function historyTraces({ lines, scale, unit }, shared) {
  return lines.flatMap(([id, host, name, color, dash, symbol], index) => {
    const all = pointsOf(shared[id], shared[host], scale);
    const [nights, tagged, unfinished] = ["night", "tagged", "unfinished"].map((kind) =>
      all.filter((point) => point.kind === kind),
    );
    const few = nights.length <= MOST_ERROR_BARS;
    const trace = (points, title, bars, lead = "") => ({
      type: "scatter",
      mode: "markers",
      name: title,
      x: points.map((point) => point.time),
      y: points.map((point) => point.median),
      customdata: points.map((point) => point.link.replace("*", id)),
      hovertemplate: `${lead}${title}<br>%{y:.4~g} ${unit}<br>%{x}<extra></extra>`,
      ...(bars && {
        error_y: {
          array: points.map((point) => point.most - point.median),
          arrayminus: points.map((point) => point.median - point.least),
          color,
          thickness: 1,
        },
      }),
    });
    const own = index === 0;
    const back = [...nights].reverse();
    return [
      own && !few && {
        type: "scatter",
        mode: "none",
        x: [...nights, ...back].map((point) => point.time),
        y: [...nights.map((point) => point.most), ...back.map((point) => point.least)],
        fill: "toself",
        fillcolor: color,
        opacity: 0.22,
        hoverinfo: "skip",
        showlegend: false,
        legendgroup: id,
      },
      {
        ...trace(nights, name, own && few),
        mode: "lines+markers",
        line: { color, dash, width: 1.2 },
        marker: { symbol, size: few ? 7 : 4 },
        legendgroup: id,
      },
      {
        ...trace(tagged, `${name}, tagged`, own, "%{text}<br>"),
        text: tagged.map((point) => point.label),
        marker: { symbol: "diamond-open", size: 9, color },
      },
      {
        ...trace(unfinished, `${name}, unfinished`, own),
        marker: { symbol: "circle-open", size: 9, color },
      },
    ].filter((each) => each && each.x.length);
  });
}
