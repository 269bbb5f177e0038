// Talks to the robot. The page asks for each view, so a slow phone gets fewer and never a backlog.

const TOKEN = new URLSearchParams(location.search).get("token");
const SILENT_MS = 1500;
const BEAT_MS = 400;
const FRAME_MS = 66;
const STALLED_S = 1;

const byId = (id) => document.getElementById(id);
const pause = (ms) => new Promise((done) => setTimeout(done, ms));
const link = { view: null, heardAt: -Infinity, isRefused: false, stops: 0, owesStop: false, ownJob: sessionStorage.getItem("job") };

const isConnected = () => performance.now() - link.heardAt < SILENT_MS;
const isLive = () => isConnected() && link.view.tick > 0 && link.view.age_s < STALLED_S;

async function call(method, path, body, patienceMs = 3000) {
  const response = await fetch(`api/${path}`, {
    method,
    headers: { Authorization: `Bearer ${TOKEN}`, "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(patienceMs),
  });
  link.isRefused = response.status === 401;
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

// A call that the user asked for. If it fails they are told why, and the answer is null.
async function ask(...request) {
  try {
    return await call(...request);
  } catch (error) {
    toast(error.status ? error.message : "The robot did not answer.");
    return null;
  }
}

function toast(words) {
  Object.assign(byId("toast"), { textContent: words, hidden: false });
  clearTimeout(toast.timer);
  toast.timer = setTimeout(() => (byId("toast").hidden = true), 5000);
}

function own(jobId) {
  link.ownJob = jobId;
  sessionStorage.setItem("job", jobId); // A reload then goes on with the heartbeat.
}

async function start(job) {
  const stops = link.stops;
  link.owesStop = false;
  const started = await ask("POST", "jobs", { ...job, heartbeat: true, seen_tick: link.view.tick });
  if (started && stops === link.stops) own(started.id); // Or Stop was tapped meanwhile.
}

function stop() {
  link.stops++;
  link.owesStop = true;
  own(""); // Even if no request gets through, this page's job stops for want of a heartbeat.
  sendStop(link.stops);
}

// Again and again until the robot confirms it, as a job that began elsewhere may need no heartbeat.
async function sendStop(number) {
  while (link.owesStop && number === link.stops) {
    const error = await call("POST", "stop", undefined, SILENT_MS).then(() => null, (error) => error);
    if (!error) return;
    toast(error.status ? error.message : "The robot has not confirmed the stop. Still trying.");
    if (error.status < 500) return;
    await pause(BEAT_MS);
  }
}

// Only while the stop button is on the screen and would work.
async function beat() {
  const jobId = link.ownJob;
  if (!jobId || document.hidden || !isConnected()) return;
  const job = await call("POST", `jobs/${jobId}/heartbeat`, undefined, SILENT_MS).catch((error) => error);
  if ((job.status === "ended" || job.status === 404) && jobId === link.ownJob) own("");
}

async function watch(show) {
  for (;;) {
    const frame = pause(document.hidden ? 300 : FRAME_MS);
    if (!document.hidden) {
      const query = { wait_s: 0.4, has_picture: link.view?.picture?.key ?? "" };
      const view = await call("GET", `view?${new URLSearchParams(query)}`).catch(() => pause(500));
      if (view) {
        Object.assign(link, { view, heardAt: performance.now() });
        show(view);
      }
    }
    await frame;
  }
}

async function keepAwake() {
  if (document.hidden) return;
  const lock = await navigator.wakeLock?.request("screen").catch(() => null);
  byId("awake").textContent = lock
    ? ""
    : "This browser cannot keep the screen on. If the screen locks, the robot may stop: set a long screen timeout.";
}

// Names are users' text, so they only ever go into textContent.
function make(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function setText(id, words) {
  if (byId(id).textContent !== words) byId(id).textContent = words; // Or a screen reader would repeat it.
}

function press(group, key, value) {
  for (const button of byId(group).children) button.setAttribute("aria-pressed", button.dataset[key] === value);
}

// A name to tap, with a cross that removes it at the second tap.
function chip(name, choose, remove) {
  const cross = make("button", { textContent: "×", ariaLabel: `Remove ${name}` });
  cross.onclick = () => {
    if (cross.className) return remove();
    Object.assign(cross, { className: "sure", textContent: "Remove?" });
    setTimeout(() => Object.assign(cross, { className: "", textContent: "×" }), 4000);
  };
  return make("span", { className: "chip" }, make("button", { textContent: titled(name), onclick: choose }), cross);
}

const titled = (name) => name.replace(/(^|\s)\p{Ll}/gu, (letter) => letter.toUpperCase());
