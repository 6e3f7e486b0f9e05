// Keeps pages current, sends forms without leaving the page, and gives the keys and the sound.
const POLL_MS = 2000, DOUBLE_CLICK_MS = 800;
const one = (selector, root = document) => root.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const parse = async (response) => new DOMParser().parseFromString(await response.text(), "text/html");
const get = (address) => fetch(address, { signal: AbortSignal.timeout(10000) });

// Changing a page in place keeps its focus, its scroll, its pictures and what has been typed into it.

const key = (node) => node.nodeName + ["id", "href", "action", "name", "src"].map((name) => node.getAttribute?.(name));

function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!old.attributes) return void (old.nodeValue = fresh.nodeValue);
  for (const { name } of [...old.attributes]) if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  const spare = new Set(old.childNodes);
  const children = [...fresh.childNodes].map((node) => {
    const twin = [...spare].find((each) => key(each) === key(node));
    if (spare.delete(twin)) patch(twin, node);
    return twin ?? node;
  });
  spare.forEach((node) => node.remove());
  children.forEach((node, place) => old.childNodes[place] === node || old.insertBefore(node, old.childNodes[place] ?? null));
}

function show(page, selector) {
  const focused = document.activeElement, list = focused.closest(".rows");
  patch(one(selector), one(selector, page));
  const target = focused.isConnected ? focused : list?.isConnected && one("a.row:last-of-type", list);
  if (target && target !== document.activeElement) target.focus({ preventScroll: true });
}

// Forms. A refusal is shown in the form, which keeps its input.

let sending = false, lastClick = {};

async function send(form, button) {
  const fields = new FormData(form, button), uploading = one("[type=file]", form);
  const action = button?.getAttribute("formaction") ?? form.getAttribute("action");
  const response = await fetch(action, { method: "POST", body: uploading ? fields : new URLSearchParams(fields) });
  if (response.status === 401) return refuse(form, "You are signed out. Sign in from another tab, then send this again.");
  const page = await parse(response);
  if (response.ok) {
    if (response.redirected) form.reset();
    if (response.redirected && response.url !== location.href.split("#")[0]) history.replaceState(null, "", response.url);
    return show(page, "main");
  }
  if (response.status === 409) show(await parse(await get(location.href)), "main");
  for (const token of all("[name=csrf]")) token.value = one("[name=csrf]", page)?.value ?? token.value;
  refuse(form.isConnected ? form : one("main"), one("#problem", page)?.textContent ?? page.body.textContent);
}

function refuse(place, message) {
  const banner = Object.assign(document.createElement("p"), { className: "banner bad refusal", textContent: message });
  banner.setAttribute("role", "alert");
  place.prepend(banner);
  banner.scrollIntoView({ block: "nearest" });
}

document.addEventListener("submit", async (event) => {
  const { target: form, submitter: button } = event;
  if (form.method !== "post" || !form.closest("main")) return;
  event.preventDefault();
  if (sending || (button?.dataset.confirm && !confirm(button.dataset.confirm))) return;
  all(".refusal").forEach((banner) => banner.remove());
  form.ariaBusy = sending = true;
  await send(form, button).catch(() => refuse(form, "Central did not answer. Load the page again to see whether this was saved."));
  sending = false;
  form.ariaBusy = null;
});

// The second click of a double click would land on whatever the first has put there.
document.addEventListener("click", (event) => {
  if (!event.detail) return;
  const near = Math.hypot(event.clientX - lastClick.clientX, event.clientY - lastClick.clientY) < 12;
  if (near && event.timeStamp - lastClick.timeStamp < DOUBLE_CLICK_MS) event.preventDefault();
  else if (event.target.closest("form[method=post] button")) lastClick = event;
}, true);
document.addEventListener("input", () => (lastClick = {}));

// Keys: j and k move through a list, and an element with data-key answers to that key.

document.addEventListener("keydown", (event) => {
  const typing = event.target.closest("input, textarea, select");
  if (typing && event.key === "Escape") typing.blur();
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  const target = all("[data-key]").find((element) => element.dataset.key === event.key);
  const step = { j: 1, k: -1 }[event.key], rows = all("main a.row");
  if (target) {
    event.preventDefault();
    if (!event.repeat) target.matches("input, textarea") ? target.focus() : target.click();
  } else if (step) rows[Math.max(rows.indexOf(document.activeElement) + step, 0)]?.focus();
});

// The report's frame is as tall as the report.

const frame = one("iframe");
const fit = () => (frame.height = (frame.contentDocument.documentElement?.offsetHeight ?? 0) + 2);
if (frame) for (const type of ["load", "resize"]) addEventListener(type, fit);
one("#print")?.addEventListener("click", () => frame?.contentWindow.print());

// The sound of a new high alert. A browser allows it only once someone has used the page.

const audio = new AudioContext(), soundButton = one("#sound");

function showSound() {
  const state = localStorage.muted ? "off" : audio.state === "running" ? "on" : "blocked";
  soundButton.className = `leave ${state}`;
  soundButton.ariaLabel = soundButton.title = { on: "Sound is on", off: "Sound is off", blocked: "Allow sound" }[state];
}

function chime() {
  if (localStorage.muted || audio.state !== "running") return;
  [880, 660, 880].forEach((frequency, place) => {
    const tone = new OscillatorNode(audio, { frequency }), start = audio.currentTime + place * 0.22;
    tone.connect(new GainNode(audio, { gain: 0.25 })).connect(audio.destination);
    tone.start(start);
    tone.stop(start + 0.18);
  });
}

soundButton.addEventListener("click", async () => {
  localStorage.muted = soundButton.classList.contains("on") ? "yes" : "";
  await audio.resume();
  showSound();
  chime();
});
for (const type of ["click", "keydown"]) document.addEventListener(type, () => audio.resume());
audio.addEventListener("statechange", showSound);
showSound();

// Every page asks for news, also while it is hidden. The element with id "live" is kept current.

const title = document.title;
sessionStorage.heardOf ??= one("#open-alerts").dataset.newestHigh;

async function refresh() {
  const response = await get("/api/v1/inbox/summary");
  if (response.status === 401 && one("#live")) return location.reload();
  if (!response.ok) throw new Error(response.statusText);
  const { open, newest_high_s, pending } = await response.json();
  one("#open-alerts").textContent = open > 99 ? "99+" : open || "";
  document.title = open ? `(${open}) ${title}` : title;
  if (newest_high_s > +sessionStorage.heardOf) {
    sessionStorage.heardOf = newest_high_s;
    chime();
  }
  const stale = one("#pending") && !pending && !one("[data-stay]") ? "main" : one("#live") && "#live";
  if (stale && !document.hidden && !sending) show(await parse(await get(location.href)), stale);
}

async function keepCurrent() {
  one("#unreachable").hidden = await refresh().then(() => true, () => false);
  setTimeout(keepCurrent, POLL_MS);
}

setTimeout(keepCurrent, POLL_MS);
