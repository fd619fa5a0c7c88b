// The fleet's list: filtering it, and showing one point at a time. The others stay inert
// templates, so that a page of hundreds of points loads as quickly as it can be read.

const rows = [...document.querySelectorAll("a.row")];
const search = document.querySelector("input[type=search]");
const stateButtons = [...document.querySelectorAll("button[data-state]")];
const shown = document.getElementById("shown");

function filterRows() {
  const terms = search.value.toLowerCase().split(/\s+/);
  const states = stateButtons.filter((one) => one.ariaPressed === "true").map((one) => one.dataset.state);
  for (const row of rows) {
    const text = row.textContent.toLowerCase();
    const inState = !states.length || states.includes(row.dataset.state);
    row.hidden = !(inState && terms.every((term) => text.includes(term)));
  }
  document.getElementById("no-match").hidden = rows.some((row) => !row.hidden);
}

function showPoint() {
  const chosen = rows.find((row) => row.hash === location.hash) ?? rows[0];
  if (!chosen) return;
  for (const row of rows) row.ariaCurrent = row === chosen;
  const template = document.querySelector(`template[data-point="${chosen.hash}"]`);
  shown.replaceChildren(template.content.cloneNode(true));
}

search.oninput = filterRows;
for (const button of stateButtons) {
  button.onclick = () => {
    button.ariaPressed = button.ariaPressed !== "true";
    filterRows();
  };
}
addEventListener("hashchange", () => {
  showPoint();
  shown.firstElementChild?.scrollIntoView({ block: "nearest" });
});
showPoint();
