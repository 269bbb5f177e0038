// The Find tab: starting and answering a search, and marking the map.

const SMALLEST_ZONE_PX = 10;
const TOOL_HINTS = {
  null: "Name places, and paint zones that it must keep out of.",
  places: "Tap the map where the place is.",
  no_go: "Drag across the map. The robot will not go in there.",
  private: "Drag across the map. It will not go in there, nor track or show anyone who is there.",
  erase: "Tap a place or a zone, then tap it again to remove it.",
};
// `from` and `to` are the ends of a drag, and `doomed` is what the next tap erases.
const draft = { tool: null, from: null, to: null, place: null, doomed: null, isSaving: false };

function showFind({ job }) {
  const [search, isBusy] = [job?.search, Boolean(job) && job.status !== "ended"];
  const isSilent = search?.outcome === "found_no_answer" && link.view.reason === "found_no_answer";
  const isCalling = job?.status === "running" && search && !search.outcome && (search.finding || ["approaching", "waiting"].includes(search.stage));
  byId("answer").hidden = !(isLive() && (isSilent || isCalling));
  byId("search").hidden = !(search && (search.finding || search.outcome));
  setText("summary", search?.summary ?? "");
  byId("seek").hidden = byId("marking").hidden = !home.map;
  byId("no-map").hidden = Boolean(home.map) || !home.fault;
  setText("no-map", home.fault);
  setText("map-note", home.map?.note ?? "");
  setText("tool-hint", draft.isSaving ? "Saving…" : isBusy ? "Stop the robot first." : TOOL_HINTS[draft.tool]);
  for (const button of byId("tools").children) button.disabled = isBusy;
  if (isBusy && draft.tool) chooseTool(null);
  canvas.classList.toggle("dragged", Boolean(frames.map && (draft.tool || home.zoom > 1)));
}

const find = (label) => start({ kind: "find", label, return_to_start: byId("returns").checked });

function showSought(names) {
  const buttons = names.map((name) => make("button", { textContent: `Find ${titled(name)}`, onclick: () => find(name) }));
  byId("sought").replaceChildren(...buttons);
}

function chooseTool(tool) {
  Object.assign(draft, { tool, from: null, place: null, doomed: null });
  press("tools", "tool", tool);
  byId("naming").hidden = true;
  document.body.classList.toggle("marking", Boolean(tool));
  if (tool) document.body.dataset.large = "overhead";
}

async function mark(changes) {
  draft.isSaving = true;
  home.edits++;
  const map = await ask("PATCH", "map", { ...changes, revision: home.map.revision }, 60000);
  home.edits++;
  draft.isSaving = false;
  if (map) takeMap(map);
  return map;
}

function toMap([x, y]) {
  const point = toPixels(frames.map.inverse(), [x, y]);
  return [+point.x.toFixed(2), +point.y.toFixed(2)];
}

const draftCorners = ({ from, to }) => [from, [to[0], from[1]], to, [from[0], to[1]]].map(toMap);

function drawDraft() {
  if (draft.from && ["no_go", "private"].includes(draft.tool)) {
    const corners = draftCorners(draft);
    drawLine(frames.map, [...corners, corners[0]], draft.tool === "no_go" ? "bad" : "private", 2, [4, 5]);
  }
  if (draft.place) drawPin(draft.place, "robot", "", 6);
  if (draft.doomed) drawPin(draft.doomed.at, "bad", "Tap again to remove", 6);
}

// The changes that would remove what lies at a point of the canvas.
function withoutMarkAt([x, y]) {
  const places = Object.entries(home.map.places);
  const isNear = ([, place]) => Math.hypot(toPixels(frames.map, place).x - x, toPixels(frames.map, place).y - y) < FINGER_PX / 2;
  const place = places.find(isNear);
  if (place) return { places: Object.fromEntries(places.filter((each) => each !== place)) };
  for (const kind of ["no_go", "private"]) {
    const isWithin = (corners) => pen.isPointInPath(path(frames.map, corners), x * devicePixelRatio, y * devicePixelRatio);
    const zone = home.map[kind].findLast(isWithin);
    if (zone) return { [kind]: home.map[kind].filter((each) => each !== zone) };
  }
  return null;
}

function endDrag() {
  const { tool, from, to } = draft;
  if (tool === "places") {
    draft.place = toMap(to);
    byId("naming").hidden = false;
    byId("place-name").focus();
  } else if (tool === "erase") {
    const changes = withoutMarkAt(to);
    const isSure = changes && JSON.stringify(changes) === draft.doomed?.changes;
    draft.doomed = changes && !isSure ? { at: toMap(to), changes: JSON.stringify(changes) } : null;
    if (isSure) mark(changes);
  } else if (tool && Math.min(Math.abs(to[0] - from[0]), Math.abs(to[1] - from[1])) >= SMALLEST_ZONE_PX) {
    mark({ [tool]: [...home.map[tool], draftCorners(draft)] });
  }
}

canvas.onpointerdown = (event) => {
  if (!frames.map || draft.isSaving) return;
  draft.from = draft.to = [event.offsetX, event.offsetY];
  canvas.setPointerCapture(event.pointerId);
};
canvas.onpointermove = ({ offsetX, offsetY }) => {
  if (!(draft.from && frames.map)) return;
  if (!draft.tool && home.zoom > 1) panBy(offsetX - draft.to[0], offsetY - draft.to[1]);
  draft.to = [offsetX, offsetY];
  showOverhead(link.view);
};
canvas.onpointerup = canvas.onpointercancel = ({ type }) => {
  if (draft.from && frames.map && type === "pointerup") endDrag();
  draft.from = null;
};
byId("naming").onsubmit = async (event) => {
  event.preventDefault();
  const name = byId("place-name").value.trim();
  if (Object.hasOwn(home.map.places, name) && !confirm(`There is already a place called ${name}. Move it here?`)) return;
  if (draft.isSaving || !(await mark({ places: { ...home.map.places, [name]: draft.place } }))) return;
  byId("naming").reset();
  chooseTool(null);
};
byId("find").onclick = () => find();
byId("answer").onclick = () => ask("POST", `jobs/${link.view.job.id}/answer`);
for (const button of byId("tools").children) {
  button.onclick = () => chooseTool(draft.tool === button.dataset.tool ? null : button.dataset.tool);
}
