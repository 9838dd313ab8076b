// Draws each chart from the JSON inside it, and makes the tables sortable.

function sortBy(header) {
  const body = header.closest("table").tBodies[0];
  const numeric = header.classList.contains("number");
  const was = header.getAttribute("aria-sort");
  const descending = was ? was === "ascending" : numeric;
  for (const other of header.parentNode.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", descending ? "descending" : "ascending");

  const collator = new Intl.Collator("en", { numeric: true });
  const rows = [...body.rows].sort((first, second) => {
    const [a, b] = [first, second].map((row) => row.cells[header.cellIndex]);
    const [x, y] = [a.dataset.value, b.dataset.value];
    if (numeric && !(x && y)) return !x - !y; // what is unknown comes last
    const order = numeric ? x - y : collator.compare(a.textContent, b.textContent);
    return descending ? -order : order;
  });
  body.append(...rows);
}

for (const header of document.querySelectorAll("thead th")) {
  header.addEventListener("click", () => sortBy(header));
}

for (const element of document.querySelectorAll(".chart")) {
  const spec = JSON.parse(element.firstElementChild.textContent);
  try {
    const { view } = await vegaEmbed(element, spec, { actions: false, renderer: "svg" });
    element.view = view;
  } catch (error) {
    element.textContent = `This chart could not be drawn: ${error.message}`;
    console.error(error);
  }
}
document.body.dataset.drawn = "all";
