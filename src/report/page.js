// Filters the errors. Laying out thousands of rows is slow, so they are shown a batch at a time.
const BATCH = 300;
const rows = [...document.querySelectorAll("#errors tbody tr")];
const choices = [...document.querySelectorAll("#filters select")];
const [search, shown, more] = ["search", "shown", "more"].map((id) => document.getElementById(id));

function show(limit) {
  const text = search.value.toLowerCase();
  const chosen = choices.filter((choice) => choice.value !== "");
  let matches = 0;
  for (const row of rows) {
    const suits =
      chosen.every((choice) => row.dataset[choice.name].split(" ").includes(choice.value)) &&
      row.querySelector(".context").textContent.toLowerCase().includes(text);
    row.hidden = !suits || ++matches > limit;
  }
  shown.textContent = `${matches} of ${rows.length} errors`;
  more.hidden = matches <= limit;
  more.onclick = () => show(limit * 3);
}

document.getElementById("filters").addEventListener("input", () => show(BATCH));
show(BATCH);
