// What the robot is doing and why, as a tone, a headline and a sentence.

const HEADLINES = {
  waiting_for_target: "Waiting to see them",
  no_target: "Nobody chosen",
  target_hidden: "Out of sight",
  looking_for_target: "Looking for them",
  target_lost: "Lost them",
  legs_only: "Following by legs only",
  giving_way: "Giving way",
  looking_around: "Looking around",
  obstacle: "Something is in the way",
  drop_off: "A drop ahead",
  unseen_space: "Cannot see the way",
  slow_sensor: "Driving slowly",
  reverse_limit: "Cannot back up further",
  no_go_zone: "Keeping out of a zone",
  zeroing_force: "Hold still",
  let_go: "Waiting for a pull",
  pulled_back: "Held back",
};
const READING_MS = 700; // A reason that lasts one tick would otherwise only flicker.
const BUSY = { follow: "Following", find: "Searching", carry: "Carrying" };
const STAGES = { verifying: "Checking", approaching: "Coming", returning: "Going back", found: "Found" };
const OUTCOMES = { found: ["good", "Found"], found_no_answer: ["bad", "Found, but no answer"], not_found: ["wait", "Not found"] };
const FAULTS = /^(bad_|stale_|no_(odometry|range_sensor|depth_mount|force)|bumper|cliff|not_localised|localisation_lost)/;

function statusOf(view) {
  if (link.isRefused) return ["bad", "This address has expired", "Heeler was restarted. Open the new address that it printed."];
  if (!view) return ["calm", "Connecting", "Looking for the robot."];
  if (!isConnected()) return ["bad", "Disconnected", whatHappensNow(view.job)];
  if (view.notice) return ["bad", "Cannot drive", view.notice];
  if (!isLive()) return ["bad", "No data from the robot", "Its sensors are silent. Run `heeler doctor` on it to find out why."];
  if (view.reason === "too_fast") return ["loud", "Slow down", view.explanation];
  if (view.mode === "idle" && view.job?.search) return idleStatus(view.job);
  if (FAULTS.test(view.reason)) return ["bad", "Cannot drive", view.explanation];
  if (view.mode === "idle") return idleStatus(view.job);
  if (view.reason === "waiting_for_answer") return ["loud", "Are you there?", "Tap “I’m here” to answer."];
  if (HEADLINES[view.reason]) return ["wait", HEADLINES[view.reason], view.explanation];
  return followingStatus(view) ?? ["good", STAGES[view.reason] ?? BUSY[view.mode], view.explanation];
}

function whatHappensNow(job) {
  if (!job || job.status === "ended") return "Trying to reach the robot. It was standing still.";
  if (job.heartbeat && job.id === link.ownJob) return "The robot stops by itself within 2 seconds. Trying to reach it.";
  return "The robot may still be moving, and this stop button cannot reach it.";
}

function idleStatus(job) {
  // Someone who did not answer may have fallen, so that stays on the screen even if the search was cut short.
  if (job?.search?.finding && !job.search.outcome) return ["bad", "Stopped, with no answer", job.search.summary];
  const waits = job?.status === "running" ? " It follows again if it sees them." : "";
  if (job?.search?.outcome) return [...OUTCOMES[job.search.outcome], job.search.summary + waits];
  if (["no_heartbeat", "revoked"].includes(job?.outcome)) return ["wait", "Stopped", job.explanation];
  return ["calm", "Standing still", "It moves only when you tell it to."];
}

function followingStatus({ reason, people, side }) {
  const target = people.find((person) => person.is_target);
  if (reason !== "following" || !target) return null;
  const words = side === "behind" ? "Keeping behind them." : `Keeping to their ${side} where there is room.`;
  return ["good", target.label ? `Following ${titled(target.label)}` : "Following", words];
}

function showStatus() {
  const [tone, headline, explanation] = statusOf(link.view);
  if (tone !== "good") showStatus.heldUntil = ["wait", "loud"].includes(tone) ? performance.now() + READING_MS : 0;
  if (tone === "good" && performance.now() < showStatus.heldUntil) return showLink();
  const isNews = headline !== byId("headline").textContent;
  if (isNews && link.ownJob && ["loud", "bad"].includes(tone)) navigator.vibrate?.([200, 100, 200]);
  byId("status").dataset.tone = tone;
  setText("headline", headline);
  setText("explanation", explanation);
  showLink();
}

function showLink() {
  setText("link", isConnected() ? "Connected" : "Offline");
  setText("speed", isLive() ? `${Math.abs(link.view.linear_mps).toFixed(1)} m/s` : "");
  document.body.classList.toggle("live", isLive());
  byId("controls").disabled = !isLive();
}
