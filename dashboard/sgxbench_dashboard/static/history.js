// Makes a series' Plotly figure. plotting/_history_plot.py says what it is given.
"use strict";

const MOST_ERROR_BARS = 20;
const GREY = "#888888";
const WAYS = { worse: "#e5484d", better: "#30a46c" };
const LABELS = { step: "middle left", drift: "top left", failing: "top center" };
const OTHER_HOSTS = [
  ["dot", "square"], ["dash", "triangle-up"], ["dashdot", "cross"], ["longdash", "diamond"],
  ["longdashdot", "triangle-down"], ["dot", "hourglass"], ["dash", "bowtie"], ["dashdot", "pentagon"],
];
const WEEK = 7 * 24 * 3600 * 1000;

const instant = (time) => Date.parse(`${time.replace(" ", "T")}Z`);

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
function runTraces({ lines, scale, unit }, shared) {
  const hosts = [...new Set(lines.map((line) => line.host))];
  return lines.flatMap(({ id, host, name, color }, index) => {
    const place = hosts.indexOf(host);
    const [dash, symbol] = place ? OTHER_HOSTS[(place - 1) % OTHER_HOSTS.length] : ["solid", "circle"];
    const all = pointsOf(shared[id], shared[host].runs, scale);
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
        showlegend: own,
        legendgroup: own ? undefined : id,
      },
      {
        ...trace(unfinished, `${name}, unfinished`, own),
        marker: { symbol: "circle-open", size: 9, color },
        showlegend: own,
        legendgroup: own ? undefined : id,
      },
    ].filter((each) => each && each.x.length);
  });
}

function changeTraces({ lines, marks, scale, unit }) {
  const common = { type: "scatter", showlegend: false, legendgroup: lines[0].id };
  const place = (points) => ({ x: points.map(([time]) => time), y: points.map(([, level]) => level / scale) });
  return marks.flatMap(({ kind, way, at, path, levels, size, labelled, why, link }) => {
    const spelled = levels?.map((level) => Number((level / scale).toPrecision(4))).join(" → ");
    const mark = {
      ...common,
      ...place([at]),
      mode: "markers+text",
      marker: { symbol: kind === "failing" ? "x" : "star", size: 13, color: WAYS[way] },
      text: [labelled ? size : ""],
      // A fall and its recovery are marked at one height.
      textposition: kind === "step" && way === "better" ? "top left" : LABELS[kind],
      textfont: { color: WAYS[way], weight: 700 },
      customdata: [link],
      hoverinfo: "text",
      hovertext: [`${size}${levels ? `, ${way}: ${spelled} ${unit}` : ""}<br>${why}`],
    };
    const line = { color: GREY, width: 1.5, dash: "dash" };
    return levels ? [{ ...common, ...place(path), mode: "lines", line, hoverinfo: "skip" }, mark] : [mark];
  });
}

function tickTrace(ticks) {
  return {
    type: "scatter",
    name: "environment changed",
    x: ticks.map(([time]) => time),
    y: ticks.map(() => 1),
    yaxis: "y2",
    mode: "markers",
    cliponaxis: false,
    marker: { symbol: "triangle-down", size: 11, color: GREY },
    hoverinfo: "text",
    hovertext: ticks.map(([, facts]) => facts.map(([name, a, b]) => `${name}: ${a} → ${b}`).join("<br>")),
  };
}

// Each note is a line, with its number above the plot, where it hides no point.
// One far from the runs would squeeze them into a corner, so it is only listed below.
function noted(notes, first, last) {
  const reach = Math.max(WEEK, (instant(last) - instant(first)) / 4);
  const near = notes
    .map(([time, text], index) => ({ time, text, number: `${index + 1}` }))
    .filter(({ time }) => instant(first) - reach <= instant(time) && instant(time) <= instant(last) + reach);
  return {
    shapes: near.map(({ time }) => ({
      type: "line", x0: time, x1: time, yref: "paper", y0: 0, y1: 1, line: { color: GREY, width: 1, dash: "dot" },
    })),
    annotations: near.map(({ time, text, number }) => ({
      text: number, hovertext: `${time.slice(0, 10)}<br>${text}`, x: time, yref: "paper", y: 1, yanchor: "bottom",
      yshift: 5, showarrow: false, bgcolor: "#56616e", borderpad: 2, font: { color: "#ffffff", size: 11 },
    })),
  };
}

// A band for each stay of a microcode. Times are compared as text.
function bands(stays, first, last) {
  // A stay that begins with the last run still needs a width.
  const beyond = new Date(instant(last) + (instant(last) - instant(first)) / 25).toISOString().slice(0, 19);
  const shown = stays
    .filter(([start]) => start <= last && first < last)
    .map(([start, label], index, all) => ({
      x0: start < first ? first : start,
      x1: all[index + 1]?.[0] ?? beyond.replace("T", " "),
      opacity: index % 2 ? 0.16 : 0.05,
      label,
    }))
    .filter(({ x1 }) => x1 > first);
  return {
    shapes: shown.map(({ label, ...band }) => ({
      ...band, type: "rect", yref: "paper", y0: 0, y1: 1, fillcolor: GREY, layer: "below", line: { width: 0 },
    })),
    annotations: shown.map(({ x0, label }) => ({
      text: label.replaceAll(" (", "<br>("), x: x0, xanchor: "left", yref: "paper", y: 0, yanchor: "bottom",
      textangle: -90, showarrow: false, font: { size: 10 }, align: "left",
    })),
  };
}

function historyFigure(plot, shared) {
  const host = shared[plot.lines[0].host];
  const times = pointsOf(shared[plot.lines[0].id], host.runs, plot.scale).map((point) => point.time);
  // A series that stopped is marked after its last point.
  const [first, last] = [times[0], [...times, ...plot.marks.map((mark) => mark.since)].sort().at(-1)];
  const ticks = host.ticks[plot.suite].filter(([time]) => first < time && time <= last);
  const layers = first ? [bands(host.stays, first, last), noted(plot.notes, first, last)] : [];
  return {
    data: [...runTraces(plot, shared), ...changeTraces(plot), ...(ticks.length ? [tickTrace(ticks)] : [])],
    layout: {
      xaxis: { type: "date", showgrid: false, automargin: true, hoverformat: "%Y-%m-%d %H:%M UTC" },
      yaxis: { title: { text: `${plot.metric} (${plot.unit})`, standoff: 8 }, automargin: true, zeroline: false },
      yaxis2: { overlaying: "y", range: [0, 1], visible: false },
      showlegend: true,
      legend: { orientation: "h", x: 0, y: plot.notes.length ? 1.12 : 1.04, yanchor: "bottom" },
      margin: { l: 60, r: 16, t: 8, b: 40 },
      hovermode: "closest",
      dragmode: false,
      shapes: layers.flatMap((each) => each.shapes),
      annotations: layers.flatMap((each) => each.annotations),
    },
  };
}
