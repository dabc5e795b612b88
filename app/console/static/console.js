import { choose } from "./chooser.js";
import { send } from "./forms.js";
import { follow } from "./live.js";
import { ask, element, root } from "./requests.js";

const byId = (id) => document.getElementById(id);

document.addEventListener("submit", send);
document.addEventListener("click", ({ target }) => {
  const wish = target.dataset;
  if (wish.open) byId(wish.open).showModal();
  if (wish.choose) choose(byId(wish.choose), wish.endings);
  if ("close" in wish) target.closest("dialog").close();
  if ("print" in wish) print();
});

whenChosen("protocol", async (select) => {
  const protocol = select.value;
  const summary = await ask(`${root}/protocols/summary?${new URLSearchParams({ protocol })}`);
  const lines = summary.error ? [element("li", "error", summary.error)] : summary.lines.map((line) => element("li", "", line));
  if (protocol === select.value) byId("protocol-summary").replaceChildren(...lines);
});

whenChosen("tracker", (select) => {
  const { example } = select.selectedOptions[0].dataset;
  byId("address").hidden = !example;
  byId("address").control.placeholder = example;
});

follow();

/** Acts now and at each change, on a page that has this list. */
function whenChosen(id, act) {
  const select = byId(id);
  if (!select) return;
  select.addEventListener("change", () => act(select));
  act(select);
}
