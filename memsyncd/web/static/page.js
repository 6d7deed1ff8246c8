// Every view works without this. It adds live updates, the check of a draft against its limit, and keys.

const one = (selector, within = document) => within.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const isUnsaved = (box) => box.value !== box.defaultValue || Boolean(box.closest("[data-unsaved]"));
let leaving = false;

// Only what is marked data-live is replaced, and no draft ever stands inside such a part.
async function update() {
  const version = await (await answer(document.body.dataset.pulse)).text();
  if (version === document.body.dataset.version || !getSelection().isCollapsed) return;
  const response = await fetch(document.body.dataset.source);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const part of all("[data-live]")) {
    const replacement = fresh.getElementById(part.id);
    if (!replacement || replacement.isEqualNode(part)) continue;
    const focused = part.contains(document.activeElement) && document.activeElement.closest("[id]");
    part.replaceWith(replacement);
    if (focused) twin(focused)?.focus({ preventScroll: true });
    if (part.id === "head") all(".draft:not(.add) .meanwhile").forEach((line) => (line.hidden = false));
  }
  document.body.dataset.version = version;
}

// A note's id is its place in the file, which an agent may just have shifted.
function twin(old) {
  const same = document.getElementById(old.id);
  const text = (note) => note && one(".text", note)?.textContent;
  if (!old.matches(".note") || text(same) === text(old)) return same;
  return all(".note").find((note) => text(note) === text(old));
}

async function answer(address, options) {
  const response = await fetch(address, options);
  if (response.status === 403) throw new Error("another run has this port now");
  return response;
}

async function watch() {
  if (!document.hidden) one("#gone").hidden = await update().then(() => true, () => false);
  setTimeout(watch, 1000);
}

async function check(form) {
  const text = form.text.value;
  const response = await answer(form.dataset.check, { method: "POST", body: new URLSearchParams(new FormData(form)) });
  const { blocked, share, said } = await response.json();
  if (text !== form.text.value) return;
  one("button", form).disabled = blocked;
  one(".check", form).hidden = !said;
  one(".check", form).classList.toggle("over", blocked);
  one("meter", form).value = share ?? 0;
  one(".usage span", form).textContent = said;
}

for (const form of all("form.draft")) {
  let timer;
  if (form.matches(".one")) form.text.setSelectionRange(form.text.value.length, form.text.value.length);
  form.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(() => check(form).catch(() => {}), 120);
  });
  // Posting to a server that has ended would leave an error page in the draft's place.
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (leaving) return;
    leaving = one("#gone").hidden = await answer(document.body.dataset.pulse).then(() => true, () => false);
    if (leaving) form.submit();
    else one("#gone").scrollIntoView();
  });
  if (form.closest("[data-unsaved]")) check(form).catch(() => {});
}

addEventListener("pageshow", () => (leaving = false));
addEventListener("beforeunload", (event) => {
  if (!leaving && all("textarea").some(isUnsaved)) event.preventDefault();
});

addEventListener("click", (event) => {
  if (event.target.matches(".dismiss")) event.target.parentElement.remove();
  if (event.target.matches(".back") && document.referrer) {
    event.preventDefault();
    history.back();
  }
});

function step(by) {
  const rows = all("main [tabindex='-1']:not(svg *)");
  const at = rows.findIndex((row) => row.contains(document.activeElement));
  rows[Math.max(0, Math.min(rows.length - 1, at + by))]?.focus();
}

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key === "Enter" && (event.ctrlKey || event.metaKey)) target.form?.querySelector("button")?.click();
  else if (key === "Escape" && !event.isComposing) one("main .cancel")?.click();
  else if (target.matches("input, textarea") || event.ctrlKey || event.metaKey || event.altKey) return;
  else if (key === "/") one("#search").select();
  else if (key === "j" || key === "k") step(key === "j" ? 1 : -1);
  else if (key === "e") target.closest(".note")?.querySelector(".tools .edit")?.click();
  else if (key === "Enter" && target.matches("[tabindex='-1']:not(main)")) one("a", target)?.click();
  else return;
  event.preventDefault();
});

const narrow = matchMedia("(max-width: 52rem)");
(narrow.onchange = () => (one(".picker").open = !narrow.matches))();
watch();
