// A page shows one version of the files. When they change, it says so and is redrawn whole.
(() => {
  "use strict";

  const LEAST_PAUSE_MS = 4000;
  // Looking takes the server some time, which is kept to a small share of the pause.
  const PAUSE_PER_MS = 20;
  const seedband = (window.seedband = window.seedband || { clicks: {}, exporters: [] });
  let drawn = null;
  let looking = false;
  let timer = null;

  seedband.say = (text) => {
    const close = Object.assign(document.createElement("button"), { className: "button", textContent: "Dismiss" });
    close.onclick = () => seedband.say();
    document.getElementById("news")?.replaceChildren(...(text ? [text, close] : []));
  };

  async function look() {
    if (looking || !drawn) return;
    looking = true;
    clearTimeout(timer);
    const [asked, started] = [drawn, performance.now()];
    const query = new URLSearchParams(location.search);
    query.set("version", asked.version);
    const page = location.pathname.split("/").filter(Boolean).pop();
    const answer = await fetch(`${seedband.settings.prefix}changes/${page}?${query}`).catch(() => null);
    const news = answer?.ok && (await answer.json().catch(() => null));
    looking = false;
    timer = setTimeout(lookWhenIdle, Math.max(LEAST_PAUSE_MS, PAUSE_PER_MS * (performance.now() - started)));
    if (!news || asked !== drawn) return;
    drawn = null;
    seedband.say(`${news} The page was redrawn at ${new Date().toLocaleTimeString([], { timeStyle: "short" })}.`);
    seedband.redraw();
  }

  // A redraw would close a menu under the hand, or cut short a reading.
  function lookWhenIdle() {
    clearTimeout(timer);
    const busy = document.querySelector("[data-dash-is-loading=true], .dash-dropdown-content, .more[open]");
    if (document.hidden || busy || !drawn) timer = setTimeout(lookWhenIdle, LEAST_PAUSE_MS);
    else look();
  }

  let lastSeen = "";
  new MutationObserver(() => {
    const { version, subject } = document.querySelector("[data-version]")?.dataset ?? {};
    const outdated = Boolean(document.querySelector("[data-outdated]"));
    if (lastSeen === (lastSeen = `${version} ${subject} ${outdated}`)) return;
    // A new choice may have been read from newer files than the controls were.
    if (drawn && subject === drawn.subject && (outdated || version !== drawn.version)) return look();
    if (drawn && subject !== drawn.subject) seedband.say();
    drawn = version ? { version, subject } : null;
    clearTimeout(timer);
    timer = setTimeout(lookWhenIdle, outdated ? 0 : LEAST_PAUSE_MS);
  }).observe(document.documentElement, { childList: true, subtree: true, attributeFilter: ["data-version", "data-subject"] });

  document.addEventListener("visibilitychange", lookWhenIdle);
  seedband.look = look;
})();
