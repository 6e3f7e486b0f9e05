// Keeps the element with id "live" current, by fetching its page again.
const live = document.getElementById("live");
let shown = live?.innerHTML;

async function refresh() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(10000) });
  if (response.status === 401) return location.reload();
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = page.getElementById("live").innerHTML;
  if (fresh !== shown) live.innerHTML = shown = fresh;
  document.getElementById("open-alerts").textContent = page.getElementById("open-alerts").textContent;
}

async function keepCurrent() {
  if (!document.hidden) {
    const reached = await refresh().then(() => true, () => false);
    document.getElementById("unreachable").hidden = reached;
  }
  setTimeout(keepCurrent, 2000);
}

if (live) setTimeout(keepCurrent, 2000);

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});
