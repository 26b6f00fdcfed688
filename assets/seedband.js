// The parts that must run in the browser: the clipboard, downloads, menus and progress.
(() => {
  "use strict";

  const PROGRESS_MS = 400;
  // Other scripts add click handlers by selector, and functions that amend a figure for download.
  const seedband = (window.seedband = window.seedband || { clicks: {}, exporters: [] });

  function shareableLink() {
    const url = new URL(location.href);
    const { sharing } = seedband.settings;
    if (sharing) {
      if (/^(localhost|127\.[\d.]+|0\.0\.0\.0|\[::1?\])$/.test(url.hostname)) url.hostname = sharing.host;
      url.searchParams.set("token", sharing.token);
    }
    return url.href;
  }

  // Browsers withhold navigator.clipboard over plain http, but the copy event works everywhere.
  function copy(text, button) {
    const fill = (event) => {
      event.clipboardData.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", fill);
    const copied = document.execCommand("copy");
    document.removeEventListener("copy", fill);
    if (!copied) return prompt("Copy this:", text);
    button.dataset.done = "Copied";
    setTimeout(() => delete button.dataset.done, 1500);
  }

  // A card's figure as it is saved. See figure_card in dashboard/components/cards.py.
  function printed(button) {
    const holder = button.closest("figure, [data-figure]");
    const plot = holder.querySelector(".js-plotly-plot");
    if (!plot) return JSON.parse(holder.dataset.figure);
    const { shared = plot.data.length, data = [], layout = plot.layout } = plot.layout.meta.paper ?? {};
    const figure = { data: [...plot.data.slice(0, shared), ...data], layout: structuredClone(layout) };
    seedband.exporters.forEach((amend) => amend(figure, plot));
    return figure;
  }

  function busyWith(button, work) {
    button.ariaBusy = "true";
    return work.finally(() => (button.ariaBusy = null));
  }

  // Left to itself, a browser would save a refusal under the file's name, or say only "Failed".
  async function saveFile(link, event) {
    if (event.metaKey || event.ctrlKey || event.shiftKey) return;
    event.preventDefault();
    const response = await busyWith(link, withProgress(link.href, {})).catch(() => null);
    if (!response?.ok) {
      seedband.say(response ? await response.text() : "The server did not answer, so nothing was saved.");
      return seedband.look();
    }
    const name = response.headers.get("Content-Disposition").split("''")[1];
    saveBlob(await response.blob(), decodeURIComponent(name));
  }

  Object.assign(seedband.clicks, {
    "a[download][href]:not([href^=blob])": saveFile,
    "#copy-link": (button) => copy(shareableLink(), button),
    "[data-copy]": (button) => copy(button.closest(".card").lastElementChild.textContent, button),
    "[data-download]": (button) => busyWith(button, saveFigure(printed(button), button.dataset.download)),
    "[data-caption]": (button) => copy(printed(button).layout.meta.caption, button),
    ".fold": (button) => (button.ariaExpanded = String(button.ariaExpanded !== "true")),
  });

  document.addEventListener("click", (event) => {
    for (const [selector, act] of Object.entries(seedband.clicks)) {
      const target = event.target.closest(selector);
      if (target) act(target, event);
    }
    if (!event.target.closest(".dash-dropdown-content")) closeMenus(event.target.closest(".more"));
  });
  document.addEventListener("keydown", (event) => event.key === "Escape" && closeMenus());

  function closeMenus(kept) {
    document.querySelectorAll(".more[open]").forEach((menu) => (menu.open = menu === kept));
  }

  // Requests to the server. Each carries this tab's name, under which its progress is kept.
  const send = window.fetch;
  const tab = { "X-Seedband-Tab": crypto.getRandomValues(new Uint32Array(4)).join("-") };
  let waiting = 0;
  let timer = null;

  async function showProgress() {
    const answer = await send(`${seedband.settings.prefix}progress`, { headers: tab }).catch(() => null);
    const state = answer?.ok && (await answer.json().catch(() => null));
    if (!waiting) return;
    const bar = state && Object.assign(document.createElement("progress"), { value: state.done, max: state.total });
    const count = (number) => number.toLocaleString("en");
    document.getElementById("progress").replaceChildren(...(state ? [`${state.label}: ${count(state.done)} of ${count(state.total)}`, bar] : ["Working…"]));
  }

  async function withProgress(url, options) {
    if (!waiting++) timer = setInterval(showProgress, PROGRESS_MS);
    try {
      return await send(url, { ...options, headers: { ...options.headers, ...tab } });
    } finally {
      if (!--waiting) {
        clearInterval(timer);
        document.getElementById("progress")?.replaceChildren();
      }
    }
  }

  // Dash keeps the last figures when a request fails, which would pass for the new view's.
  window.fetch = async (url, options) => {
    if (!String(url).includes("_dash-update-component")) return send(url, options);
    try {
      const response = await withProgress(url, options);
      if (response.ok && document.body.matches(".is-offline")) location.reload();
      if (response.status === 403) location.reload(); // The server then says why.
      if (!response.ok) document.body.classList.add("is-offline");
      return response;
    } catch (error) {
      if (error.name !== "AbortError") document.body.classList.add("is-offline");
      throw error;
    }
  };
})();
