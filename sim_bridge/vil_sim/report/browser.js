"use strict";
const byId = (id) => document.getElementById(id);
const runs = JSON.parse(byId("data").textContent);
const SUCCESS_M = 3;
const formatLabel = (name) => name.replaceAll("_", " ");
const formatPercent = (fraction) => `${Math.round(100 * fraction)}%`;
const getCurrentRun = () => runs[byId("run").selectedIndex];
let filteredEpisodes = [];

function getOutcome({ scores, failure, ending, target_absent }) {
  if (target_absent) return ending === "not_found" ? "absence reported" : "absence missed";
  if (!scores) return "not scored";
  if (scores.unreachable) return "unreachable goal";
  return scores.sr ? "success" : formatLabel(failure ?? "failed");
}

function showRun() {
  const outcomes = ["any", ...new Set(getCurrentRun().episodes.map(getOutcome))];
  byId("outcome").replaceChildren(...outcomes.map((name) => new Option(name)));
  showList();
}

function showList() {
  const run = getCurrentRun();
  const selectedOutcome = byId("outcome").value;
  const query = byId("search").value.toLowerCase();
  filteredEpisodes = run.episodes.filter(
    (episode) =>
      (selectedOutcome === "any" || getOutcome(episode) === selectedOutcome) &&
      `${episode.id} ${episode.instruction}`.toLowerCase().includes(query),
  );
  const list = byId("episodes");
  list.replaceChildren();
  for (const episode of filteredEpisodes) list.add(new Option(`${getOutcome(episode)}: ${episode.instruction}`));
  list.selectedIndex = 0;
  const prefix = run.episodes.length < run.total ? `the worst ${run.episodes.length} of ` : "";
  byId("count").textContent = `${filteredEpisodes.length} of ${prefix}${run.total}`;
  showEpisode();
}

function showEpisode() {
  const episode = filteredEpisodes[byId("episodes").selectedIndex];
  byId("episode").hidden = !episode;
  if (!episode) return;
  const { scores, camera, steps } = episode;
  byId("instruction").textContent = episode.instruction;
  byId("facts").textContent =
    `${episode.id}: ${getOutcome(episode)} (${formatLabel(episode.ending)}). ` +
    (scores ? `Ended ${scores.ne.toFixed(1)} m from the goal after ${scores.path_length.toFixed(1)} m; ` +
      `SPL ${scores.spl.toFixed(2)}, nDTW ${scores.ndtw.toFixed(2)}. ` : "") +
    `Camera ${camera.height_m?.toFixed(2)} m high, tilted ${Math.round(camera.tilt_deg)}°, ` +
    `${Math.round(camera.hfov_deg)}° wide.`;
  showTask(episode);
  Object.assign(byId("step"), { max: Math.max(steps.length - 1, 0), value: 0, disabled: !steps.length });
  drawMap();
}

function showTask({ plan, events, outcome }) {
  const avoided = plan?.avoid.length ? `; avoid: ${plan.avoid.join(", ")}` : "";
  byId("plan").textContent = plan ? `Plan: ${plan.steps.join(", then ")}${avoided}.` : "";
  const createItem = ({ kind, reason }) =>
    Object.assign(document.createElement("li"), { textContent: `${formatLabel(kind)}: ${reason}` });
  byId("events").replaceChildren(...events.map(createItem));
  byId("message").textContent = outcome?.message ?? "";
}

// The world's y runs up, and an SVG's down.
const formatPoints = (points) => points.map(([x, y]) => `${x},${-y}`).join(" ");

function drawShape(tag, className, attributes, text = "") {
  const shape = document.createElementNS(byId("map").namespaceURI, tag);
  for (const entry of Object.entries({ class: className, ...attributes })) shape.setAttribute(...entry);
  shape.textContent = text;
  byId("map").append(shape);
}

function drawMap() {
  const episode = filteredEpisodes[byId("episodes").selectedIndex];
  const rings = new Map(getCurrentRun().floors).get(episode.map) ?? [];
  const candidates = episode.steps.flatMap((step) => step.options);
  const sighting = episode.outcome?.sighting;
  const targets = [sighting?.position, ...episode.events.map((event) => event.target)].filter(Boolean);
  const points = [...episode.path, ...episode.reference, ...candidates, ...targets];
  const [[left, right], [bottom, top]] = [0, 1].map((axis) => [
    points.reduce((minimum, point) => Math.min(minimum, point[axis]), Infinity) - SUCCESS_M,
    points.reduce((maximum, point) => Math.max(maximum, point[axis]), -Infinity) + SUCCESS_M,
  ]);
  const markerSize = Math.max(right - left, top - bottom) / 110;
  const drawCircle = (className, [x, y], r) => drawShape("circle", className, { cx: x, cy: -y, r });
  byId("map").replaceChildren();
  byId("map").setAttribute("viewBox", `${left} ${-top} ${right - left} ${top - bottom}`);
  drawShape("path", "floor", { d: rings.map((ring) => `M${formatPoints(ring)}Z`).join("") });
  drawShape("polyline", "reference faint", { points: formatPoints(episode.reference) });
  if (episode.goal) {
    drawCircle("reference faint", episode.goal, SUCCESS_M);
    drawCircle("reference solid", episode.goal, 1.3 * markerSize);
  }
  drawShape("polyline", "path", { points: formatPoints(episode.path) });
  const [x, y] = episode.path[0];
  drawShape("rect", "path solid", { x: x - markerSize, y: -y - markerSize, width: 2 * markerSize, height: 2 * markerSize });
  for (const step of episode.steps) drawCircle("path solid", step.at, markerSize / 2);
  const drawLabel = ([x, y], text) =>
    drawShape("text", "sighting", { x, y: markerSize - y, "font-size": 3.4 * markerSize, "text-anchor": "middle" }, text);
  episode.events.forEach(({ target }, index) => target && drawLabel(target, index + 1));
  if (sighting) drawLabel(sighting.position, "✕");

  const index = byId("step").valueAsNumber;
  const step = episode.steps[index];
  byId("decision").textContent = step
    ? `${index + 1} of ${episode.steps.length}; stopping ${formatPercent(step.stop_probability)}`
    : "none recorded";
  if (!step) return;
  drawCircle("path", step.at, 2 * markerSize);
  drawShape("polyline", "option faint", { points: formatPoints([step.at, step.target]) });
  drawCircle("option solid", step.target, markerSize);
  for (const [x, y, probability] of step.options) {
    drawCircle("option", [x, y], markerSize);
    const attributes = { x: x + 1.6 * markerSize, y: markerSize - y, "font-size": 3.4 * markerSize };
    if (probability >= 0.005) drawShape("text", "option", attributes, formatPercent(probability));
  }
}

byId("run").append(...runs.map((run) => new Option(run.name)));
const handlers = { run: showRun, outcome: showList, search: showList, episodes: showEpisode, step: drawMap };
for (const [id, handler] of Object.entries(handlers)) byId(id).addEventListener("input", handler);
showRun();
