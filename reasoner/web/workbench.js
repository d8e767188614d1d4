// The page holds no logic: it sends what the user did, and shows what comes back.
// Only the server's rendered fragments are set as HTML. All else is set as text.
const $ = (id) => document.getElementById(id);
const PAUSE = 200; // milliseconds without a keystroke, before a draft is validated
const visited = [];
let queue = Promise.resolve();
let timer;
let drafts = 0;

async function call(name, body = {}) {
  try {
    const headers = { "Content-Type": "application/json" };
    const response = await fetch(`api/${name}`, { method: "POST", headers, body: JSON.stringify(body) });
    const json = response.headers.get("Content-Type").includes("json");
    return json ? await response.json() : { error: await response.text() };
  } catch {
    return { error: "The workbench has stopped. Start it again with 'reasoner explore'." };
  }
}

// These calls build on one another, so they go in turn.
function act(name, body) {
  queue = queue.then(async () => {
    $("answer").ariaBusy = "true";
    const update = await call(name, body);
    $("answer").ariaBusy = "false";
    if (update.state !== undefined) show(update);
    const over = update.answer === null ? " The episode is over." : "";
    const quiet = ["click", "go", "vary"].includes(name) && !over; // the answer's heading says as much
    $("status").textContent = update.error ?? (quiet ? "" : (update.status ?? "") + over);
    const said = update.status && (over || ["ask", "accept"].includes(name));
    $("status").className = update.error ? "said error" : said ? "said" : "";
    $("reply").replaceChildren();
    return update;
  });
  return queue;
}

function show({ state, features, answer }) {
  $("state").value = state;
  if (visited.at(-1) !== state) visited.push(state);
  $("back").disabled = visited.length < 2;
  $("step").disabled = answer === null;
  $("answer").classList.toggle("past", answer === null);
  for (const menu of $("menus").querySelectorAll("select")) menu.value = features[menu.name];
  if (answer === null) return $("reset").focus();
  const focused = $("answer").contains(document.activeElement) && document.activeElement.dataset;
  const top = () => $("answer").querySelector(".figures").getBoundingClientRect().top;
  const before = focused && top();
  $("answer").innerHTML = answer;
  if (!focused) return;
  const again = focused.action ? `[data-action="${focused.action}"]` : '.world [tabindex="0"]';
  $("answer").querySelector(again)?.focus({ preventScroll: true });
  scrollBy(0, top() - before);
}

async function validate() {
  const turn = ++drafts;
  const text = $("draft").value;
  const { error, verdict, passed, stale, file } = await call("check", { text });
  if (turn !== drafts) return;
  $("problem").textContent = error ?? "";
  $("draft").ariaInvalid = String(Boolean(error));
  $("verdict").innerHTML = verdict ?? "";
  $("verdict").ariaBusy = "false";
  $("accept").disabled = !passed;
  $("save").disabled = !(passed && verdict);
  $("save").value = file ?? "";
  const standing = passed ? "It passes. Ctrl-Enter accepts it." : "It does not pass.";
  $("progress").textContent = stale ? "Another validation took its place." : verdict ? standing : "";
}

function drafted(text) {
  if (text !== undefined) {
    $("draft").focus();
    $("draft").select();
    // Typed in, so that Ctrl-Z brings back what it replaces.
    if (!document.execCommand("insertText", false, text)) $("draft").value = text;
  }
  drafts++;
  $("accept").disabled = $("save").disabled = true;
  $("verdict").ariaBusy = "true";
  $("progress").textContent = "Validating…";
  clearTimeout(timer);
  timer = setTimeout(validate, PAUSE);
}

async function accept() {
  const { used = [] } = await act("accept", { text: $("draft").value });
  for (const button of $("answer").querySelectorAll("[data-rule]")) {
    if (!used.includes(button.dataset.rule)) continue;
    button.closest("details").querySelector("summary").classList.add("cited");
    for (let node = button; (node = node.parentElement.closest("details")); ) node.open = true;
  }
}

// An arrow key moves the focus to the nearest state that lies that way.
function wander(from, [dx, dy]) {
  const centre = (node) => {
    const { x, y, width, height } = node.getBoundingClientRect();
    return [x + width / 2, y + height / 2];
  };
  const [x, y] = centre(from);
  const ahead = [...from.closest("svg").querySelectorAll('[role="button"]')].flatMap((node) => {
    const [u, v] = centre(node);
    const along = (u - x) * dx + (v - y) * dy;
    return along > 8 ? [{ node, far: along + 3 * Math.abs((u - x) * dy - (v - y) * dx) }] : [];
  });
  ahead.sort((a, b) => a.far - b.far)[0]?.node.focus();
}

async function press({ dataset }) {
  if (dataset.state) act("click", { state: Number(dataset.state) });
  if (dataset.observation) act("click", { state: dataset.observation });
  if (dataset.action) act("why", { action: Number(dataset.action) });
  if (dataset.formula) drafted(dataset.formula);
  if (dataset.rule) drafted((await act("source", { name: dataset.rule })).draft);
}

document.addEventListener("click", ({ target }) => {
  const control = target.closest('button, [role="button"]');
  if (control) press(control);
});
$("answer").addEventListener("keydown", (event) => {
  const way = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
  if (!event.target.matches('[role="button"]') || !(way || ["Enter", " "].includes(event.key))) return;
  event.preventDefault();
  way ? wander(event.target, way) : press(event.target);
});
$("go").onsubmit = (event) => {
  event.preventDefault();
  act("go", { state: $("state").value });
};
$("ask").onsubmit = async (event) => {
  event.preventDefault();
  const { formula } = await act("ask", { question: $("question").value });
  if (!formula) return;
  $("status").textContent = "Validating…";
  const { error, verdict } = await call("check", { text: formula });
  $("status").textContent = error ?? "";
  $("reply").innerHTML = verdict ?? "";
};
$("step").onclick = () => act("step", { action: $("action").value ? Number($("action").value) : null });
$("reset").onclick = () => act("reset");
$("back").onclick = () => visited.length > 1 && act("go", { state: visited.splice(-2)[0] });
$("draft").oninput = () => drafted();
$("draft").onkeydown = ({ key, ctrlKey, metaKey }) => void (key === "Enter" && (ctrlKey || metaKey) && $("accept").click());
$("accept").onclick = accept;
$("save").onclick = () => {
  const href = URL.createObjectURL(new Blob([$("save").value]));
  Object.assign(document.createElement("a"), { href, download: "my.rules" }).click();
};

const { actions = [], menus = {}, features, draft } = await act("begin");
for (const [number, name] of actions) $("action").add(new Option(name, number));
for (const [name, values] of Object.entries(menus)) {
  const menu = Object.assign(document.createElement("select"), { name });
  for (const value of values) menu.add(new Option(value, value, false, value === features[name]));
  menu.onchange = () => act("vary", { feature: name, value: menu.value });
  $("menus").appendChild(document.createElement("label")).append(`${name} `, menu);
}
if (draft) {
  $("draft").value = draft;
  drafted();
}
